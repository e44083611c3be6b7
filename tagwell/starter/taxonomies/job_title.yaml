- id: leadership
  name: Leadership
  description: Runs, owns or oversees a whole organisation.

- id: general-management
  name: General management
  parent: leadership
  description: Runs a company or business unit as its top executive.
  aliases: [CEO, chief executive officer, chief executive, managing director, president, general
      manager, country manager, executive director, Geschäftsführer, directeur général, director
      general]

- id: founder
  name: Founder or owner
  parent: leadership
  description: Started or owns the business.
  aliases: [founder, co-founder, owner, business owner, entrepreneur, proprietor, founder
      & CEO, managing partner, Inhaber, Gründer, fondateur, fundador]

- id: board
  name: Board and governance
  parent: leadership
  description: Oversees a company from its board.
  aliases: [chairman, chair, board member, non-executive director, trustee, company secretary,
    chairwoman, Aufsichtsrat]

- id: strategy
  name: Strategy
  parent: leadership
  description: Plans corporate strategy, acquisitions and transformation.
  aliases: [chief strategy officer, head of strategy, strategy manager, corporate development
      manager, chief of staff, transformation director, head of innovation, strategic planner]

- id: consulting
  name: Consulting
  parent: leadership
  description: Advises client organisations on management problems.
  aliases: [consultant, management consultant, strategy consultant, business advisor, engagement
      manager, principal consultant, Unternehmensberater, consultor]

- id: commercial
  name: Commercial
  description: Wins and keeps customers.

- id: sales
  name: Sales
  parent: commercial
  description: Sells products and services and closes deals.
  aliases: [sales manager, sales director, VP sales, head of sales, account executive, sales
      representative, sales rep, chief revenue officer, commercial director, SDR, Vertriebsleiter,
    directeur commercial, gerente de ventas]

- id: business-development
  name: Business development
  parent: commercial
  description: Finds new markets and business opportunities.
  aliases: [business development manager, BDM, BDR, head of business development, biz dev,
    new business manager, market development manager, export manager]

- id: account-management
  name: Account management
  parent: commercial
  description: Looks after the relationship with existing clients.
  aliases: [account manager, key account manager, KAM, account director, client director,
    relationship manager, client partner, Kundenbetreuer]

- id: partnerships
  name: Partnerships
  parent: commercial
  description: Builds alliances and reseller channels.
  aliases: [partnerships manager, head of partnerships, channel manager, alliances director,
    partner manager, channel sales manager, sponsorship manager, affiliate manager]

- id: presales
  name: Presales
  parent: commercial
  description: Demonstrates and scopes technical solutions for prospects.
  aliases: [sales engineer, solutions engineer, presales consultant, solutions consultant,
    bid manager, proposal manager, technical sales manager, application engineer]

- id: sales-operations
  name: Sales operations
  parent: commercial
  description: Runs the CRM, pricing and processes of the sales team.
  aliases: [sales operations manager, revenue operations manager, RevOps, sales ops, sales
      enablement manager, sales analyst, pricing manager, sales administrator]

- id: customer-success
  name: Customer success
  parent: commercial
  description: Onboards customers and helps them get value and renew.
  aliases: [customer success manager, CSM, head of customer success, onboarding specialist,
    implementation manager, renewals manager, chief customer officer, customer experience
      manager]

- id: customer-service
  name: Customer service
  parent: commercial
  description: Answers customers' questions and complaints.
  aliases: [customer service representative, customer service manager, call centre agent,
    contact center manager, customer support specialist, customer care advisor, Kundenservice,
    conseiller clientèle]

- id: marketing-communications
  name: Marketing and communications
  description: Promotes the organisation and what it sells.

- id: marketing
  name: Marketing
  parent: marketing-communications
  description: Plans and runs marketing campaigns and brands.
  aliases: [marketing manager, CMO, chief marketing officer, VP marketing, head of marketing,
    marketing director, marketing executive, marketing coordinator, brand manager, product
      marketing manager, mktg mgr, Marketingleiter, responsable marketing]

- id: digital-marketing
  name: Digital marketing
  parent: marketing-communications
  description: Attracts customers through search, e-mail and online advertising.
  aliases: [digital marketing manager, SEO specialist, PPC manager, growth marketer, demand
      generation manager, email marketing manager, performance marketing manager, CRM manager]

- id: content-social-media
  name: Content and social media
  parent: marketing-communications
  description: Writes marketing content and runs social channels.
  aliases: [content manager, content marketing manager, copywriter, social media manager,
    community manager, content strategist, content creator, influencer]

- id: public-relations
  name: Public relations
  parent: marketing-communications
  description: Handles press relations and corporate communications.
  aliases: [PR manager, communications manager, head of communications, press officer, publicist,
    spokesperson, comms director, Pressesprecher, chargé de communication]

- id: event-management
  name: Event management
  parent: marketing-communications
  description: Plans and runs conferences, exhibitions and meetings.
  aliases: [event manager, events coordinator, event planner, conference producer, meeting
      planner, exhibition manager, head of events, trade show manager]

- id: market-research
  name: Market research
  parent: marketing-communications
  description: Studies markets, consumers and competitors.
  aliases: [market researcher, market research analyst, insights manager, industry analyst,
    consumer insights director, competitive intelligence analyst, market analyst, Marktforscher]

- id: advertising
  name: Advertising
  parent: marketing-communications
  description: Plans and buys media for advertisers.
  aliases: [media planner, media buyer, advertising manager, ad operations manager, programmatic
      trader, media director, account planner, ad trafficker]

- id: financial
  name: Finance and financial services
  description: Manages, lends, invests or insures money.

- id: finance
  name: Financial management
  parent: financial
  description: Leads budgeting, forecasting and financial reporting.
  aliases: [CFO, chief financial officer, finance director, finance manager, VP finance, head
      of finance, financial controller, financial analyst, FP&A manager, Finanzleiter, directeur
      financier]

- id: accounting
  name: Accounting
  parent: financial
  description: Keeps the books and prepares accounts.
  aliases: [accountant, bookkeeper, chartered accountant, CPA, accounts payable clerk, accounting
      manager, credit controller, Buchhalter, comptable, contador]

- id: audit
  name: Audit
  parent: financial
  description: Examines accounts and internal controls.
  aliases: [auditor, internal auditor, audit manager, head of internal audit, external auditor,
    audit partner, IT auditor, Wirtschaftsprüfer]

- id: tax
  name: Tax
  parent: financial
  description: Advises on tax and files returns.
  aliases: [tax manager, tax advisor, tax accountant, head of tax, VAT specialist, transfer
      pricing manager, Steuerberater, fiscaliste]

- id: treasury
  name: Treasury
  parent: financial
  description: Manages cash, funding and payments.
  aliases: [treasurer, treasury manager, treasury analyst, group treasurer, cash manager,
    head of payments, payments manager, trésorier]

- id: investment
  name: Investment
  parent: financial
  description: Invests in companies and manages funds.
  aliases: [investor, portfolio manager, fund manager, investment analyst, chief investment
      officer, venture capitalist, investment banker, private equity associate, equity analyst]

- id: banking
  name: Banking
  parent: financial
  description: Serves bank customers and arranges loans.
  aliases: [banker, bank manager, loan officer, credit analyst, mortgage advisor, bank teller,
    corporate banker, Bankkaufmann]

- id: trading
  name: Trading
  parent: financial
  description: Trades securities, currencies and commodities.
  aliases: [trader, stockbroker, FX dealer, commodities trader, energy trader, head of trading,
    quant, quantitative analyst]

- id: financial-advice
  name: Financial advice
  parent: financial
  description: Advises people on savings, pensions and wealth.
  aliases: [financial advisor, financial planner, wealth manager, private banker, IFA, pensions
      adviser, paraplanner, Finanzberater]

- id: insurance
  name: Insurance
  parent: financial
  description: Prices, sells and settles insurance.
  aliases: [underwriter, actuary, insurance broker, insurance agent, claims manager, claims
      handler, loss adjuster, actuarial analyst]

- id: legal-risk
  name: Legal and risk
  description: Keeps the organisation lawful and safe from loss.

- id: legal
  name: Legal
  parent: legal-risk
  description: Gives legal advice, drafts contracts and litigates.
  aliases: [lawyer, attorney, solicitor, barrister, general counsel, legal counsel, paralegal,
    patent attorney, judge, Rechtsanwalt, avocat, abogado]

- id: compliance
  name: Compliance
  parent: legal-risk
  description: Ensures that regulations and data protection rules are followed.
  aliases: [compliance officer, compliance manager, head of compliance, MLRO, AML analyst,
    KYC analyst, data protection officer, DPO]

- id: risk-management
  name: Risk management
  parent: legal-risk
  description: Measures and limits financial, fraud and operational risk.
  aliases: [risk manager, chief risk officer, risk analyst, head of risk, fraud analyst, fraud
      manager, business continuity manager, operational risk manager]

- id: regulatory-affairs
  name: Regulatory affairs
  parent: legal-risk
  description: Obtains product approvals from regulators.
  aliases: [regulatory affairs manager, regulatory specialist, head of regulatory, pharmacovigilance
      officer, drug safety associate, regulatory affairs associate, registration manager,
    RA manager]

- id: people
  name: People
  description: Hires, pays and develops employees.

- id: human-resources
  name: Human resources
  parent: people
  description: Manages employee relations and people policies.
  aliases: [HR, HR manager, HR director, HR business partner, HRBP, CHRO, chief people officer,
    head of people, HR generalist, Personalleiter, DRH, responsable RH]

- id: recruitment
  name: Recruitment
  parent: people
  description: Finds and hires candidates.
  aliases: [recruiter, talent acquisition manager, recruitment consultant, headhunter, technical
      recruiter, talent sourcer, head of talent, staffing specialist]

- id: learning-development
  name: Learning and development
  parent: people
  description: Trains and coaches staff.
  aliases: [trainer, training manager, L&D manager, instructional designer, executive coach,
    corporate trainer, facilitator, formateur]

- id: payroll-benefits
  name: Payroll and benefits
  parent: people
  description: Runs pay, reward and benefits.
  aliases: [payroll manager, payroll specialist, compensation analyst, benefits manager, reward
      manager, head of total rewards, payroll clerk, benefits administrator]

- id: technology
  name: Technology
  description: Builds and runs software, data and IT systems.

- id: technology-leadership
  name: Technology leadership
  parent: technology
  description: Leads an organisation's IT and technology.
  aliases: [CTO, CIO, chief technology officer, chief information officer, IT director, IT
      manager, head of IT, chief digital officer, IT-Leiter, DSI]

- id: software-engineering
  name: Software engineering
  parent: technology
  description: Designs and writes software.
  aliases: [software engineer, software developer, developer, programmer, web developer, full
      stack developer, backend engineer, frontend developer, VP engineering, SWE, Softwareentwickler,
    développeur, desarrollador, mobile developer, iOS developer, Android developer]

- id: it-architecture
  name: IT architecture
  parent: technology
  description: Designs enterprise systems and how they fit together.
  aliases: [solutions architect, enterprise architect, software architect, IT architect, cloud
      architect, technical architect, systems architect, integration architect]

- id: cloud-devops
  name: Cloud and DevOps
  parent: technology
  description: Runs servers, cloud platforms and deployments.
  aliases: [DevOps engineer, site reliability engineer, SRE, cloud engineer, platform engineer,
    system administrator, sysadmin, infrastructure manager]

- id: network-engineering
  name: Network engineering
  parent: technology
  description: Builds and operates data and telecoms networks.
  aliases: [network engineer, network administrator, network architect, telecoms engineer,
    RF engineer, NOC engineer, fibre technician, wireless engineer]

- id: information-security
  name: Information security
  parent: technology
  description: Defends systems against cyber attacks.
  aliases: [CISO, chief information security officer, security analyst, security engineer,
    cybersecurity manager, penetration tester, SOC analyst, infosec manager]

- id: it-support
  name: IT support
  parent: technology
  description: Fixes users' computers and applications.
  aliases: [help desk technician, service desk analyst, IT technician, desktop support, technical
      support engineer, IT specialist, IT support manager, computer technician]

- id: software-testing
  name: Software testing
  parent: technology
  description: Tests software for defects.
  aliases: [QA engineer, software tester, test analyst, test automation engineer, SDET, test
      manager, QA analyst, QA lead]

- id: data-science
  name: Data science
  parent: technology
  description: Builds statistical and machine learning models.
  aliases: [data scientist, machine learning engineer, ML engineer, AI engineer, head of AI,
    statistician, AI researcher, NLP engineer]

- id: data-engineering
  name: Data engineering
  parent: technology
  description: Builds databases and data pipelines.
  aliases: [data engineer, database administrator, DBA, data architect, ETL developer, analytics
      engineer, chief data officer, head of data]

- id: data-analysis
  name: Data analysis
  parent: technology
  description: Turns data into reports and dashboards.
  aliases: [data analyst, BI analyst, business intelligence manager, analytics manager, reporting
      analyst, BI developer, head of analytics, Datenanalyst]

- id: business-analysis
  name: Business analysis
  parent: technology
  description: Gathers requirements and configures business systems.
  aliases: [business analyst, systems analyst, SAP consultant, ERP consultant, Salesforce
      administrator, IT consultant, functional consultant, requirements engineer]

- id: product-creative
  name: Product and design
  description: Decides what to make and how it looks and works.

- id: product-management
  name: Product management
  parent: product-creative
  description: Owns a product's roadmap and priorities.
  aliases: [product manager, product owner, chief product officer, head of product, VP product,
    product director, Produktmanager, chef de produit]

- id: ux-design
  name: UX design
  parent: product-creative
  description: Designs and researches digital user experiences.
  aliases: [UX designer, UI designer, product designer, UX researcher, interaction designer,
    web designer, service designer, UI/UX designer]

- id: graphic-design
  name: Graphic design
  parent: product-creative
  description: Creates visual designs and artwork.
  aliases: [graphic designer, art director, creative director, illustrator, animator, visual
      designer, artist, Grafiker, graphiste]

- id: industrial-fashion-design
  name: Industrial and fashion design
  parent: product-creative
  description: Designs physical products, packaging and clothing.
  aliases: [industrial designer, fashion designer, textile designer, furniture designer, packaging
      designer, jewellery designer, pattern maker, footwear designer]

- id: operations-supply
  name: Operations and supply chain
  description: Runs daily operations and the flow of goods.

- id: operations
  name: Operations
  parent: operations-supply
  description: Manages the daily running of the business.
  aliases: [COO, chief operating officer, operations manager, operations director, head of
      operations, VP operations, ops manager, Betriebsleiter]

- id: project-management
  name: Project management
  parent: operations-supply
  description: Delivers projects on time and on budget.
  aliases: [project manager, programme manager, program manager, PMO lead, project coordinator,
    scrum master, delivery manager, Projektleiter, chef de projet]

- id: procurement
  name: Procurement
  parent: operations-supply
  description: Buys goods and services from suppliers.
  aliases: [buyer, purchasing manager, procurement manager, head of procurement, sourcing
      manager, category manager, purchasing agent, Einkäufer, acheteur, comprador]

- id: supply-chain
  name: Supply chain
  parent: operations-supply
  description: Plans demand, supply and inventory.
  aliases: [supply chain manager, supply chain director, demand planner, supply planner, inventory
      manager, materials manager, supply chain analyst, S&OP manager]

- id: logistics
  name: Logistics
  parent: operations-supply
  description: Organises freight, fleets and deliveries.
  aliases: [logistics manager, logistics coordinator, transport manager, fleet manager, freight
      forwarder, customs broker, dispatcher, Logistikleiter]

- id: warehousing
  name: Warehousing
  parent: operations-supply
  description: Stores, picks and ships goods.
  aliases: [warehouse manager, warehouse operative, forklift driver, order picker, storekeeper,
    distribution centre manager, shipping clerk, Lagerist]

- id: facilities-management
  name: Facilities management
  parent: operations-supply
  description: Keeps buildings and workplaces running.
  aliases: [facilities manager, building manager, head of estates, workplace manager, caretaker,
    janitor, cleaner, Hausmeister]

- id: administration
  name: Administration
  parent: operations-supply
  description: Provides office and secretarial support.
  aliases: [executive assistant, personal assistant, PA, administrative assistant, office
      manager, secretary, receptionist, administrator, data entry clerk, Sekretärin,
    assistant to the CEO]

- id: health-safety
  name: Health and safety
  parent: operations-supply
  description: Prevents accidents and illness at work.
  aliases: [HSE manager, EHS manager, safety officer, health and safety advisor, safety engineer,
    occupational hygienist, QHSE manager, fire safety officer]

- id: sustainability
  name: Sustainability
  parent: operations-supply
  description: Reduces environmental impact and reports on ESG.
  aliases: [sustainability manager, chief sustainability officer, ESG analyst, head of ESG,
    environmental manager, CSR manager, environmental consultant, energy manager]

- id: engineering
  name: Engineering and production
  description: Designs, makes and maintains machines, plants and structures.
  aliases: [engineer, Ingenieur, ingénieur, ingeniero]

- id: mechanical-engineering
  name: Mechanical engineering
  parent: engineering
  description: Designs machines, vehicles and mechanical parts.
  aliases: [mechanical engineer, design engineer, automotive engineer, CAD designer, HVAC
      engineer, piping engineer, Konstrukteur, Maschinenbauingenieur]

- id: electrical-engineering
  name: Electrical engineering
  parent: engineering
  description: Designs electrical, electronic and control systems.
  aliases: [electrical engineer, electronics engineer, hardware engineer, automation engineer,
    controls engineer, embedded engineer, power systems engineer, Elektroingenieur]

- id: civil-engineering
  name: Civil engineering
  parent: engineering
  description: Designs roads, bridges and structures.
  aliases: [civil engineer, structural engineer, geotechnical engineer, highway engineer,
    bridge engineer, water engineer, land surveyor, Bauingenieur]

- id: process-engineering
  name: Process engineering
  parent: engineering
  description: Designs chemical and industrial processes.
  aliases: [process engineer, chemical engineer, industrial engineer, manufacturing engineer,
    materials engineer, continuous improvement manager, metallurgist, Verfahrensingenieur]

- id: aerospace-engineering
  name: Aerospace engineering
  parent: engineering
  description: Designs and maintains aircraft and spacecraft.
  aliases: [aerospace engineer, aeronautical engineer, avionics engineer, aircraft mechanic,
    propulsion engineer, flight test engineer, satellite engineer, aircraft engineer]

- id: energy-mining-engineering
  name: Energy and mining engineering
  parent: engineering
  description: Develops wells, mines and power plants.
  aliases: [petroleum engineer, drilling engineer, reservoir engineer, mining engineer, nuclear
      engineer, solar engineer, renewable energy engineer, wind turbine technician]

- id: production
  name: Production
  parent: engineering
  description: Runs factory lines and machines.
  aliases: [production manager, plant manager, factory manager, machine operator, production
      supervisor, assembler, machinist, head of manufacturing, Produktionsleiter]

- id: quality
  name: Quality
  parent: engineering
  description: Inspects products and runs quality systems.
  aliases: [quality manager, quality engineer, quality inspector, QC technician, quality assurance
      manager, head of quality, validation engineer, Qualitätsmanager]

- id: maintenance
  name: Maintenance
  parent: engineering
  description: Services and repairs equipment and vehicles.
  aliases: [maintenance manager, maintenance technician, field service engineer, mechanic,
    service technician, reliability engineer, fitter, Mechaniker]

- id: built-environment
  name: Construction and property
  description: Designs, builds, sells and manages buildings.

- id: architecture
  name: Architecture
  parent: built-environment
  description: Designs buildings, interiors and towns.
  aliases: [architect, interior designer, landscape architect, urban planner, architectural
      technologist, BIM manager, Architekt, architecte, arquitecto]

- id: construction-management
  name: Construction management
  parent: built-environment
  description: Runs building sites and their costs.
  aliases: [construction manager, site manager, quantity surveyor, estimator, general contractor,
    foreman, builder, Bauleiter]

- id: skilled-trades
  name: Skilled trades
  parent: built-environment
  description: Installs and repairs wiring, pipes, timber and metalwork.
  aliases: [electrician, plumber, carpenter, welder, bricklayer, roofer, painter and decorator,
    installer, Elektriker, plombier]

- id: real-estate
  name: Real estate
  parent: built-environment
  description: Sells, lets, values and manages property.
  aliases: [real estate agent, estate agent, realtor, property manager, property developer,
    leasing manager, valuer, Immobilienmakler]

- id: healthcare
  name: Healthcare
  description: Treats and cares for patients.

- id: medicine
  name: Medicine
  parent: healthcare
  description: Diagnoses and treats patients as a doctor.
  aliases: [doctor, physician, GP, general practitioner, surgeon, cardiologist, oncologist,
    radiologist, paediatrician, anaesthetist, chief medical officer, Arzt, médecin, médico]

- id: nursing
  name: Nursing
  parent: healthcare
  description: Nurses patients in hospitals and the community.
  aliases: [nurse, registered nurse, RN, nurse practitioner, midwife, ward sister, director
      of nursing, Krankenschwester, infirmière, enfermera]

- id: pharmacy
  name: Pharmacy
  parent: healthcare
  description: Dispenses medicines and advises on them.
  aliases: [pharmacist, clinical pharmacist, pharmacy technician, pharmacy manager, dispenser,
    Apotheker, pharmacien, farmacéutico]

- id: dentistry
  name: Dentistry
  parent: healthcare
  description: Treats teeth and gums.
  aliases: [dentist, dental hygienist, orthodontist, dental nurse, dental technician, oral
      surgeon, Zahnarzt, dentiste]

- id: allied-health
  name: Allied health
  parent: healthcare
  description: Provides therapy, imaging and emergency care.
  aliases: [physiotherapist, physical therapist, occupational therapist, radiographer, dietitian,
    paramedic, optometrist, speech therapist]

- id: mental-health-social-care
  name: Mental health and social care
  parent: healthcare
  description: Counsels and supports vulnerable people.
  aliases: [psychologist, psychotherapist, counsellor, social worker, care worker, caregiver,
    support worker, case manager]

- id: healthcare-management
  name: Healthcare management
  parent: healthcare
  description: Manages hospitals, clinics and health records.
  aliases: [hospital administrator, practice manager, clinic manager, clinical director, care
      home manager, medical coder, health services manager, hospital director]

- id: veterinary
  name: Veterinary
  parent: healthcare
  description: Treats animals.
  aliases: [veterinarian, vet, veterinary surgeon, veterinary nurse, vet tech, Tierarzt, vétérinaire,
    veterinario]

- id: science-education
  name: Science and education
  description: Researches, teaches or studies.

- id: research-development
  name: Research and development
  parent: science-education
  description: Does scientific research and develops new technology.
  aliases: [scientist, research scientist, researcher, R&D manager, head of R&D, chief scientific
      officer, physicist, chemist, Wissenschaftler, chercheur]

- id: life-sciences
  name: Life sciences
  parent: science-education
  description: Studies organisms, cells and genes.
  aliases: [biologist, microbiologist, biochemist, molecular biologist, bioinformatician,
    geneticist, immunologist, biotechnologist]

- id: earth-sciences
  name: Earth sciences
  parent: science-education
  description: Studies rocks, water, weather and ecosystems.
  aliases: [geologist, geophysicist, hydrologist, meteorologist, environmental scientist,
    ecologist, oceanographer, GIS analyst]

- id: clinical-research
  name: Clinical research
  parent: science-education
  description: Runs clinical trials and medical affairs.
  aliases: [clinical research associate, CRA, clinical trial manager, study coordinator, medical
      science liaison, biostatistician, epidemiologist, medical writer]

- id: laboratory-work
  name: Laboratory work
  parent: science-education
  description: Runs tests and equipment in a laboratory.
  aliases: [lab technician, laboratory manager, lab assistant, laboratory analyst, medical
      technologist, biomedical scientist, Laborant, technicien de laboratoire]

- id: academia
  name: Academia
  parent: science-education
  description: Teaches and researches at a university.
  aliases: [professor, lecturer, associate professor, assistant professor, postdoc, research
      fellow, dean, Dozent, profesor universitario]

- id: teaching
  name: Teaching
  parent: science-education
  description: Teaches pupils or leads a school.
  aliases: [teacher, headteacher, school principal, tutor, teaching assistant, instructor,
    educator, Lehrer, enseignant, maestra]

- id: libraries-museums
  name: Libraries and museums
  parent: science-education
  description: Looks after collections and archives.
  aliases: [librarian, archivist, curator, museum director, records manager, library assistant,
    conservator, Bibliothekar]

- id: student
  name: Student
  parent: science-education
  description: Studies for a degree or qualification.
  aliases: [undergraduate, graduate student, PhD student, PhD candidate, MBA student, MSc
      student, Studentin, étudiant, estudiante]

- id: media-arts
  name: Media and arts
  description: Reports, writes, films and performs.

- id: journalism
  name: Journalism
  parent: media-arts
  description: Reports and edits the news.
  aliases: [journalist, reporter, editor, editor-in-chief, correspondent, news editor, Redakteur,
    journaliste, periodista]

- id: writing-publishing
  name: Writing and publishing
  parent: media-arts
  description: Writes, translates and publishes books and documents.
  aliases: [writer, author, publisher, technical writer, translator, interpreter, proofreader,
    Übersetzer]

- id: media-production
  name: Media production
  parent: media-arts
  description: Makes film, television, audio and photographs.
  aliases: [producer, video editor, photographer, videographer, camera operator, sound engineer,
    film director, broadcast engineer]

- id: performing-arts
  name: Performing arts
  parent: media-arts
  description: Performs on stage, on screen or on air.
  aliases: [actor, musician, singer, dancer, composer, DJ, TV presenter, performer]

- id: public-service
  name: Public service
  description: Works for government, the forces or charities.

- id: government-policy
  name: Government and policy
  parent: public-service
  description: Makes, administers or influences public policy.
  aliases: [civil servant, policy advisor, policy analyst, public affairs manager, economist,
    diplomat, councillor, mayor, government official, fonctionnaire]

- id: defence-protection
  name: Defence and protection
  parent: public-service
  description: Serves in the military, police, fire or security services.
  aliases: [police officer, firefighter, army officer, soldier, security guard, detective,
    colonel, customs officer]

- id: charity-fundraising
  name: Charity and fundraising
  parent: public-service
  description: Raises funds and runs charities and associations.
  aliases: [fundraiser, fundraising manager, grants manager, volunteer coordinator, membership
      manager, major gifts officer, aid worker, volunteer]

- id: transport
  name: Transport crews
  description: Operates aircraft, ships and vehicles.

- id: aviation
  name: Aviation
  parent: transport
  description: Flies aircraft and runs flight operations.
  aliases: [pilot, airline captain, first officer, flight attendant, cabin crew, air traffic
      controller, flight instructor, flight dispatcher]

- id: seafaring
  name: Seafaring
  parent: transport
  description: Sails and manages ships.
  aliases: [ship captain, master mariner, marine engineer, deck officer, seafarer, harbour
      master, marine superintendent, deckhand]

- id: driving
  name: Driving
  parent: transport
  description: Drives lorries, buses, trains and vans.
  aliases: [driver, truck driver, HGV driver, bus driver, delivery driver, train driver, courier,
    chauffeur]

- id: services-land
  name: Retail, hospitality and farming
  description: Serves shoppers and guests, or produces food.

- id: retail
  name: Retail
  parent: services-land
  description: Runs shops and sells to shoppers.
  aliases: [store manager, shop assistant, retail manager, cashier, merchandiser, sales associate,
    ecommerce manager, Verkäufer]

- id: hospitality-travel
  name: Hospitality and travel
  parent: services-land
  description: Looks after hotel guests and travellers.
  aliases: [hotel manager, travel agent, concierge, front office manager, tour guide, housekeeper,
    travel manager, hotelier]

- id: food-service
  name: Food service
  parent: services-land
  description: Cooks and serves food and drink.
  aliases: [chef, cook, restaurant manager, waiter, bartender, barista, baker, catering manager,
    Koch]

- id: agriculture
  name: Agriculture
  parent: services-land
  description: Grows crops, raises animals and manages land.
  aliases: [farmer, farm manager, agronomist, grower, forester, gardener, Landwirt, agriculteur]

- id: fitness-beauty
  name: Fitness and beauty
  parent: services-land
  description: Provides sport, fitness and beauty services.
  aliases: [personal trainer, fitness instructor, sports coach, hairdresser, beautician, massage
      therapist, makeup artist, spa manager]
