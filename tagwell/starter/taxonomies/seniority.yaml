# The order settles a title that has the words of several levels: the earlier one wins.
- id: owner
  name: Owner or founder
  description: Founded or owns the business, or is a partner in the firm.
  aliases: [owner, founder, co-founder, cofounder, co founder, co-owner, proprietor, entrepreneur,
    partner, managing partner, senior partner, general partner, founding partner, self-employed,
    self employed, sole trader, inhaber, inhaberin, gründer, gründerin, fondateur, fondatrice,
    propriétaire, fundador, fundadora, propietario, dueño]

- id: board
  name: Board member
  description: Chairs or sits on the board that oversees the organisation.
  aliases: [board member, chairman, chairwoman, chair, chairperson, vice chairman, vice chair,
    non-executive director, non executive director, ned, board director, member of the board,
    board of directors, trustee, aufsichtsrat, consejero]

- id: c-level
  name: C-level
  description: Runs the organisation or a whole function as a chief officer, president or
    managing director.
  aliases: [chief, ceo, cfo, coo, cto, cio, cmo, ciso, cro, cpo, cdo, cco, cso, chro, c.e.o.,
    chief executive, chief executive officer, chief financial officer, chief operating officer,
    chief technology officer, chief information officer, chief marketing officer, chief information
      security officer, chief revenue officer, chief product officer, chief data officer,
    chief commercial officer, chief people officer, chief medical officer, chief strategy
      officer, chief digital officer, chief risk officer, chief compliance officer, chief
      legal officer, chief scientific officer, chief sustainability officer, chief nursing
      officer, president, managing director, executive director, general counsel, director
      general, geschäftsführer, geschäftsführerin, vorstand, pdg, directeur général, directrice
      générale, directora general, consejero delegado]

- id: vp
  name: Vice president
  description: A vice president who leads a division or region and reports to the top executives.
  aliases: [vp, v.p., svp, evp, avp, vice president, vice-president, senior vice president,
    executive vice president, assistant vice president, associate vice president, senior vp,
    vice-président, vicepresidente]

- id: director
  name: Director or head
  description: Heads a department and leads its managers.
  aliases: [director, dir, head, head of, global head, senior director, associate director,
    assistant director, deputy director, general manager, country manager, gm, chief of staff,
    chief engineer, editor in chief, editor-in-chief, dean, headteacher, superintendent, leiter,
    leiterin, abteilungsleiter, bereichsleiter, direktor, directeur, directrice, directora]

- id: manager
  name: Manager
  description: Manages a team, a site, a product or a project.
  aliases: [manager, mgr, senior manager, assistant manager, associate manager, supervisor,
    team lead, team leader, foreman, controller, managing editor, head chef, charge nurse,
    teamleiter, projektleiter, responsable, chef de projet, gerente, jefe, jefa]

- id: student
  name: Student
  description: Studies at a school, college or university.
  aliases: [student, undergraduate, postgraduate, graduate student, phd student, phd candidate,
    doctoral candidate, mba candidate, student nurse, studentin, werkstudent, doktorand, étudiant,
    étudiante, estudiante]

- id: entry
  name: Entry level
  description: Is starting a career as a junior, trainee, apprentice or intern.
  aliases: [junior, jr, jnr, trainee, intern, internship, apprentice, graduate, graduate engineer,
    graduate analyst, junior engineer, junior software engineer, junior developer, junior
      analyst, junior consultant, junior designer, junior accountant, junior associate, engineer
      intern, analyst intern, management trainee, praktikant, praktikantin, auszubildender,
    azubi, stagiaire, becario]

- id: senior
  name: Senior individual
  description: An experienced specialist who leads work through expertise.
  aliases: [senior, sr, snr, lead, principal, expert, professor, associate professor,
    assistant professor, staff engineer, staff software engineer, art director, business partner,
    senior engineer, senior software engineer, senior developer, senior analyst, senior consultant,
    senior associate, senior specialist, senior scientist, senior researcher, senior designer,
    senior accountant, senior account executive, senior advisor, senior lecturer, senior editor,
    senior buyer, senior nurse, lead engineer, lead developer, lead designer, lead analyst,
    lead consultant, principal engineer, principal consultant, principal scientist]

- id: staff
  name: Individual contributor
  description: A member of staff or a professional who does the work of a role directly.
  aliases: [engineer, analyst, nurse, developer, programmer, consultant, specialist, coordinator,
    administrator, assistant, associate, officer, executive, representative, rep, agent, advisor,
    adviser, technician, designer, scientist, researcher, accountant, auditor, buyer, planner,
    teacher, lecturer, doctor, physician, surgeon, pharmacist, therapist, lawyer, solicitor,
    attorney, editor, journalist, reporter, writer, recruiter, clerk, secretary, operator,
    driver, pilot, electrician, mechanic, chef, trader, broker, freelancer, product owner,
    process owner, account executive, sales executive, executive assistant, personal assistant,
    assistant to the ceo, assistant to ceo, executive assistant to the ceo, assistant to the
      president, assistant to the managing director, assistant to the director, pa to the
      ceo, pa to ceo, ea to ceo, pa to managing director, lead generation, document controller,
    credit controller, air traffic controller, ingenieur, sachbearbeiter, referent, berater,
    ingénieur, ingeniero, analista, architect, partner marketing, partner sales, partner solutions,
    partner success, partner development, ceo assistant]
