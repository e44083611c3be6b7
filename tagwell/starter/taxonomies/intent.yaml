- id: demo-request
  name: Demo request
  description: Asks to see the product in a demonstration or to start a trial.
  aliases: [I'd like to book a demo, 'Can we see the platform in action?', Request a demo,
    Please set up a free trial for my team, 'Could someone walk us through the product?',
    We are evaluating tools and would like a demonstration, 'Can I get a trial account?',
    Schedule a call to show us how it works]

- id: pricing
  name: Pricing
  description: Asks what a product, ticket or subscription costs, or for a quote or discount.
  aliases: ['How much does it cost?', Please send me a quote, 'What are your prices?', 'Is
      there a group discount?', 'How much is a ticket?', 'Can you send your price list?',
    'What would a licence for 20 users cost?', 'Is the early bird rate still available?']

- id: sponsor-exhibit
  name: Sponsor or exhibit
  description: Wants to sponsor an event, book a stand or advertise.
  aliases: [We would like to exhibit, Please send the sponsorship packages, 'How do we book
      a stand?', 'Are there any booths left?', We are interested in sponsoring the conference,
    'Can I see the floor plan and exhibitor prospectus?', Please send your media kit, We want
      to advertise in your magazine]

- id: speaking-proposal
  name: Speaking proposal
  description: Offers a talk, a panellist or an abstract for the programme.
  aliases: [I would like to speak at your event, 'How do I submit a talk?', 'Is the call for
      papers still open?', Our CEO is available as a keynote speaker, I'd like to join a panel,
    'Where can I send my abstract?', We have a case study to present, I want to propose a
      workshop]

- id: registration-help
  name: Registration help
  description: Needs help to register for an event, change a booking or find a ticket or badge.
  aliases: [I can't complete my registration, I haven't received my confirmation email, 'Where
      is my badge?', 'Can I transfer my ticket to a colleague?', Please change the name on
      my booking, 'How do I register?', 'Am I registered for the event?', Please resend my
      ticket]

- id: event-information
  name: Event information
  description: Asks about an event's dates, venue, agenda, hotels, access or catering.
  aliases: ['What time do the doors open?', 'Where is the venue?', 'Is there parking?', 'Which
      hotels do you recommend?', 'When will the agenda be published?', 'Is the venue wheelchair
      accessible?', 'Do you offer vegetarian meals?', 'What are the dates for next year?']

- id: invoice
  name: Invoice or payment
  description: Asks for an invoice or receipt, or has a question about billing.
  aliases: [Please send me an invoice, I need a receipt, 'Can you add our VAT number to the
      invoice?', 'Can we pay by bank transfer?', Please update our billing address, The invoice
      needs a purchase order number, 'Have you received our payment?', My card was declined]

- id: refund
  name: Refund or cancellation
  description: Wants to cancel a booking or paid subscription, or to get money back.
  aliases: [I want a refund, Please cancel my registration, I can no longer attend, Cancel
      my subscription, 'What is your cancellation policy?', I was charged twice and want my
      money back, 'When will I get my refund?', Please cancel our order]

- id: visa-letter
  name: Visa letter
  description: Needs an invitation letter to apply for a visa to attend.
  aliases: [I need a visa invitation letter, Please send an invitation letter for the embassy,
    'Can you support my visa application?', 'Do I need a visa to attend?', The consulate requires
      a letter from the organiser, Please correct the passport number on my letter, Letter
      of invitation, 'How do I get a visa support letter?']

- id: subscribe
  name: Subscribe
  description: Wants to receive a newsletter, magazine or updates.
  aliases: [Sign me up for the newsletter, Please add me to your mailing list, I'd like to
      subscribe, Keep me updated, 'How can I get the magazine?', I want to renew my subscription,
    Send me your weekly briefing, Let me know about future events]

- id: unsubscribe
  name: Unsubscribe
  description: Wants the e-mails and marketing to stop.
  aliases: [Unsubscribe me, Remove me from your mailing list, Stop sending me emails, Please
      take me off your list, I no longer want the newsletter, Opt out, Do not contact me again,
    I get too many emails from you]

- id: privacy-request
  name: Privacy request
  description: Asks to see or erase personal data under data protection law.
  aliases: [Please delete my personal data, This is a GDPR request, 'What data do you hold
      about me?', Delete my account, Do not sell my information, Subject access request, 'Where
      did you get my details?', I want to exercise my right to be forgotten]

- id: technical-support
  name: Technical support
  description: Reports a fault with a login, website, app or stream.
  aliases: [I can't log in, I forgot my password, The website shows an error, The app keeps
      crashing, The webinar link doesn't work, My account is locked, The video has no sound,
    The page won't load]

- id: press
  name: Press enquiry
  description: A journalist asks for accreditation or comment, or someone offers news to the
    editors.
  aliases: [I'd like to apply for a press pass, 'How do I get media accreditation?', I am
      a journalist writing a story, 'Can I arrange an interview?', Please find our press release
      attached, 'Who is your press contact?', I have a story for your editor, 'Could you give
      a comment for our article?']

- id: job-application
  name: Job application
  description: Asks about vacancies or applies to work for the organisation.
  aliases: [I would like to apply for a job, Please find my CV attached, 'Are you hiring?',
    'Do you offer internships?', I am interested in the advertised position, Here is my resume,
    'Can I volunteer at the event?', 'What is the status of my application?']

- id: partnership
  name: Partnership
  description: Proposes a collaboration, media partnership, integration or reseller agreement.
  aliases: [We would like to partner with you, 'Are you open to a media partnership?', Let's
      explore a collaboration, We'd like to become a reseller, Our association could cross-promote
      your event, 'Do you have an affiliate programme?', We want to co-host a webinar, 'Who
      handles partnerships?']

- id: complaint
  name: Complaint
  description: Expresses dissatisfaction with a service, an event or an article.
  aliases: [I want to make a complaint, I am very disappointed with the service, The event
      was badly organised, Nobody has answered my emails, Your staff were rude, This is unacceptable,
    Your article is inaccurate and misleading, I want to speak to a manager]

- id: content-request
  name: Content request
  description: Asks for a report, slides, a recording or permission to reuse an article.
  aliases: ['Can I get the slides?', Please send me the white paper, 'Is there a recording
      of the webinar?', 'Where can I download the report?', 'May we reprint this article?',
    I'm looking for a back issue, Please share the presentations, 'Can you send the survey
      results?']

- id: sales-spam
  name: Sales spam
  description: An unsolicited pitch for SEO, contact lists, outsourcing or similar services.
  aliases: [We can get your website to the top of Google, 'Would you like to buy the attendee
      list?', We offer affordable web design services, I'd like to place a guest post with
      a backlink, We provide verified B2B email lists, Hire our offshore developers, Earn
      money fast with crypto, We can generate more leads for your business]
