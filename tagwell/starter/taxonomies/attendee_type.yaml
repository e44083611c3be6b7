- id: delegate
  name: Delegate
  description: Attends the conference sessions in person on a standard or paid pass.
  aliases: [attendee, conference delegate, conference pass, full conference, participant,
    standard ticket, early bird, all access pass, general admission, del, Teilnehmer, congressiste,
    delegado]

- id: visitor
  name: Visitor
  description: Visits the exhibition floor on an expo pass.
  aliases: [trade visitor, expo only, expo pass, exhibition visitor, exhibit hall only, visitor
      pass, free pass, vis, Besucher, Fachbesucher, visiteur, visitante]

- id: exhibitor
  name: Exhibitor
  description: Works on a company's stand or booth at the exhibition.
  aliases: [exhibitor staff, booth staff, stand personnel, exhibitor pass, co-exhibitor, exhibiting
      company, vendor, exh, Aussteller, exposant, expositor]

- id: sponsor
  name: Sponsor
  description: Represents a company that sponsors the event.
  aliases: [sponsor pass, sponsor staff, gold sponsor, silver sponsor, platinum sponsor, headline
      sponsor, event partner, partner, Sponsoren, patrocinador]

- id: speaker
  name: Speaker
  description: Presents, moderates or joins a panel on the programme.
  aliases: [presenter, keynote, keynote speaker, panelist, panellist, moderator, session chair,
    faculty, poster presenter, spk, Referent, intervenant, ponente]

- id: press
  name: Press
  description: Covers the event as a journalist or other member of the media.
  aliases: [media, press pass, journalist, media partner, press/media, reporter, blogger,
    photographer, Presse, prensa]

- id: student
  name: Student
  description: Attends on a student rate while at college or university.
  aliases: [student pass, student ticket, student rate, undergraduate, postgraduate, PhD student,
    Studierende, étudiant, estudiante]

- id: vip
  name: VIP
  description: Attends as a specially invited guest of honour with premium access.
  aliases: [V.I.P., VIP pass, VIP guest, guest of honour, dignitary, premium pass, executive
      pass, Ehrengast]

- id: organiser
  name: Organiser or staff
  description: Works for the team that runs the event.
  aliases: [organiser, organizer, staff, event staff, crew, volunteer, show management, organising
      committee, Veranstalter, organisateur, organizador]

- id: contractor
  name: Contractor
  description: Builds stands or supplies services to the venue during set-up and breakdown.
  aliases: [stand builder, stand contractor, booth builder, build-up pass, AV technician,
    EAC, Standbauer]

- id: buyer
  name: Buyer
  description: Attends to meet suppliers and purchase, often on a hosted buyer programme.
  aliases: [hosted buyer, trade buyer, VIP buyer, qualified buyer, purchaser, Einkäufer, acheteur,
    comprador]

- id: investor
  name: Investor
  description: Attends to find companies to fund.
  aliases: [investor pass, VC, venture capital, angel investor, limited partner, investisseur,
    inversor]

- id: startup
  name: Startup
  description: Attends on a pass for early-stage companies and their founders.
  aliases: [start-up, startup pass, founder pass, startup founder, scale-up, pitch competition]

- id: academic-public
  name: Academic or public sector
  description: Attends on a rate for universities, government bodies and charities.
  aliases: [academic, academia, government, public sector, regulator, non-profit, nonprofit,
    NGO, charity rate]

- id: virtual
  name: Virtual attendee
  description: Joins remotely through the live stream or watches recordings.
  aliases: [virtual, online, online only, virtual pass, digital pass, remote, livestream,
    on-demand, webinar attendee]

- id: guest
  name: Guest
  description: Comes along with a registered attendee or attends the social events.
  aliases: [accompanying person, spouse, plus one, companion, dinner guest, guest pass, Begleitperson,
    acompañante]
