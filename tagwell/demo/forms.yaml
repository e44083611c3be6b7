# Values as people type them into forms, mistakes included.
form: [payments-summit, energy-expo, health-forum, freight-week, contact-us]
first_name: [
  Ada, Bruno, Chiara, Dmitri, Esi, Farid, Greta, Hiro, Ines, Jamal, Kirsten, Luis, Mei, Nadia, Oskar,
  Priya, Rafael, Sanne, Tomas, Yara,
]
last_name: [
  Abara, Bellweather, Castellan, Dragomir, Eklund, Farrow, Galvani, Hartigan, Iwata, Jovanek, Kessling,
  Lindqvist, Moravec, Navarrete, Okonjo, Pellerin, Quintela, Ravensberg,
]
job_title: [
  CEO, Founder & CEO, cfo, "VP, Marketing", Sr. Software Eng, Head of Paymnets, mktg mgr,
  Marketing Manger, SALES DIRECTOR EMEA, Key Acct Manager, Chief Information Security Officer,
  Executive Assistant to the CEO, Product Owner, Snr Data Scientist, fraud analyst,
  Compliance Officer (AML), Registered Nurse, consultant cardiologist, Pharmacist,
  Clinical Trial Mgr, Supply Chain Dir., Procurment Manager, warehouse supervisor, Fleet Manager,
  Electrical Enginer, Wind Turbine Technician, Head of ESG, HR Business Partner, PhD student,
  Junior Accountant, Geschäftsführer, Vertriebsleiter, Responsable marketing, Gerente de ventas,
]
country: [
  U.K., United Kingdom, england, Scotland, USA, U.S.A., united states, Untied States, Texas,
  Deutschland, Germany, DE, France, España, Italia, Holland, The Netherlands, Belgique, Schweiz,
  Danmark, UAE, Singapore, INDIA, Brasil, 日本, South Korea, Austrailia, Canada,
]
attendee_type: [
  Delegate, delegate - early bird, Full Conference Pass, Visitor, expo only, EXHIBITOR,
  booth staff, Aussteller, Gold Sponsor, speaker, Panelist, Press/Media, student, V.I.P.,
  Hosted Buyer, online only,
]
message:
  - Could we get a demo for our team next week?
  - how much is a pass if 5 of us come
  - We'd like a stand near the entrance, what's still available?
  - Our CTO would be glad to give a talk on grid batteries.
  - registered yesterday but no confirmation email yet
  - Pls resend the invoice with our VAT no.
  - I can't come any more, can I have my money back?
  - I need an invitation letter for my visa appointment.
  - Is there parking at the venue?
  - STOP EMAILING ME
  - Please erase all the data you hold on me.
  - password reset link doesnt work
  - Will the slides be shared afterwards?
  - We can put your site on page one of every search engine!!!
unknown_company: [Fennimore & Daughters, Oxbarrow Consulting, self employed]
junk: [n/a, asdf, "-", ".", none, xxx, test, "???"]
# The history's last registrations come from a campaign in Brazil, which the drift stage notices.
campaign_country: [Brasil, Brazil, BR, brasil]
campaign_job_title: [Gerente de pagamentos, Diretora financeira, Analista de fraudes, Engenheiro de software]
# Titles that a model can't be sure of, for Review.
odd_job_title: [Chief Vibes Officer, Rainmaker, Ops / Misc, Evangelist, Referent II, Tribe Lead, Associate, Fixer]
