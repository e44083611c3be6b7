- id: fintech
  name: Fintech
  description: We build technology for moving, lending and managing money.
  aliases: [financial technology]

- id: payments
  name: Payments
  parent: fintech
  description: We process card and online payments for merchants, with a payment gateway,
    checkout, terminals and cross-border money transfers.
  aliases: [payment processing, payment gateway, merchant acquiring, paytech, remittances,
    PSP]

- id: digital-banking
  name: Digital banking
  parent: fintech
  description: We offer app-based bank accounts and cards, and core banking software and open
    banking APIs.
  aliases: [neobank, challenger bank, banking as a service, open banking]

- id: digital-lending
  name: Digital lending
  parent: fintech
  description: Our online platform gives consumers and small businesses fast loans, credit
    scoring and buy now, pay later.
  aliases: [online lending, lendtech, BNPL, peer-to-peer lending]

- id: crypto
  name: Crypto and blockchain
  parent: fintech
  description: We run a cryptocurrency exchange, wallets and custody for digital assets, and
    build on blockchain.
  aliases: [crypto, blockchain, web3, digital assets, DeFi]

- id: regtech
  name: Regtech
  parent: fintech
  description: Our software verifies customer identity, screens for money laundering and detects
    fraud for financial institutions.
  aliases: [regulatory technology, KYC, AML, identity verification]

- id: financial-services
  name: Financial services
  description: We provide banking, insurance and investment services.
  aliases: [finance, BFSI]

- id: banking
  name: Banking
  parent: financial-services
  description: We are a bank offering deposits, savings accounts, mortgages and loans to individuals
    and businesses through our branches.
  aliases: [bank, retail banking, commercial banking, credit union, building society]

- id: insurance
  name: Insurance
  parent: financial-services
  description: We underwrite and broker life, health, motor, property and casualty insurance
    and handle claims.
  aliases: [insurer, reinsurance, insurance broker, insurtech]

- id: asset-management
  name: Asset management
  parent: financial-services
  description: We manage investment funds, pensions and portfolios for institutions and wealthy
    clients.
  aliases: [investment management, wealth management, hedge fund, pension fund]

- id: private-equity-venture-capital
  name: Private equity and venture capital
  parent: financial-services
  description: We invest in startups and buy private companies, helping their founders to
    grow.
  aliases: [private equity, venture capital, VC, investment firm]

- id: capital-markets
  name: Capital markets
  parent: financial-services
  description: We offer securities brokerage, trading, clearing and investment banking advice.
  aliases: [investment banking, stock exchange, brokerage, trading platform]

- id: technology
  name: Information technology
  description: We make software, computers and digital services.
  aliases: [technology, tech, IT, ICT]

- id: business-software
  name: Business software
  parent: technology
  description: Our cloud software helps companies manage customers, accounts, projects and
    workflows.
  aliases: [enterprise software, SaaS, ERP, CRM, software]

- id: developer-tools
  name: Developer tools
  parent: technology
  description: We make tools and APIs for developers to build, test, deploy and monitor applications.
  aliases: [devtools, DevOps, open source software, low-code]

- id: cloud
  name: Cloud and data centres
  parent: technology
  description: We provide cloud computing, web hosting, storage and colocation in our data
    centres.
  aliases: [cloud computing, hosting, data centers, IaaS]

- id: cybersecurity
  name: Cybersecurity
  parent: technology
  description: We protect networks, devices and data from cyber attacks with threat detection,
    encryption and security testing.
  aliases: [cyber security, information security, infosec, network security]

- id: ai-data
  name: AI and analytics
  parent: technology
  description: We build artificial intelligence, machine learning and data analytics platforms
    that turn data into predictions.
  aliases: [artificial intelligence, AI, machine learning, data analytics, big data]

- id: it-services
  name: IT services
  parent: technology
  description: We provide IT consulting, systems integration, managed support and custom software
    development.
  aliases: [IT consulting, managed services, systems integrator, software outsourcing]

- id: computer-hardware
  name: Computer hardware
  parent: technology
  description: We design and make computers, servers, smartphones and connected electronic
    devices.
  aliases: [hardware, consumer electronics, IoT devices, electronics]

- id: semiconductors
  name: Semiconductors
  parent: technology
  description: We design and fabricate chips, processors, sensors and wafer equipment.
  aliases: [chips, chipmaker, microelectronics, integrated circuits]

- id: telecoms
  name: Telecommunications
  description: We connect people and businesses by phone and internet.
  aliases: [telecom, telco]

- id: network-operators
  name: Network operators
  parent: telecoms
  description: We operate mobile and fibre networks and sell phone, broadband and internet
    services.
  aliases: [mobile operator, ISP, broadband provider, carrier]

- id: telecoms-equipment
  name: Telecoms equipment
  parent: telecoms
  description: We supply radios, antennas, routers and optical equipment for communications
    networks.
  aliases: [network equipment, telecom vendor, networking, wireless infrastructure]

- id: healthcare
  name: Healthcare and life sciences
  description: We treat patients and develop medicines and medical products.
  aliases: [health care, life sciences, health, medical]

- id: hospitals-clinics
  name: Hospitals and clinics
  parent: healthcare
  description: Our doctors, dentists and nurses treat patients in hospitals, clinics and surgeries.
  aliases: [hospital, clinic, healthcare provider, medical practice]

- id: pharmaceuticals
  name: Pharmaceuticals
  parent: healthcare
  description: We develop, manufacture and market prescription, generic and over-the-counter
    medicines.
  aliases: [pharma, drug maker, generics, pharmaceutical manufacturing]

- id: biotechnology
  name: Biotechnology
  parent: healthcare
  description: We are a clinical-stage company discovering antibody, cell and gene therapies.
  aliases: [biotech, biopharma, genomics, therapeutics]

- id: medical-devices
  name: Medical devices
  parent: healthcare
  description: We make surgical instruments, implants, imaging systems and patient monitors.
  aliases: [medtech, medical equipment, medical technology, surgical devices]

- id: digital-health
  name: Digital health
  parent: healthcare
  description: Our software and apps deliver telemedicine, health records and remote patient
    monitoring.
  aliases: [healthtech, telehealth, health IT, eHealth]

- id: diagnostics-research-services
  name: Diagnostics and research services
  parent: healthcare
  description: We run laboratory tests and clinical trials, and supply assays and lab instruments.
  aliases: [diagnostics, contract research, CRO, laboratory services]

- id: social-care
  name: Social care
  parent: healthcare
  description: We run care homes and provide home care for older and disabled people.
  aliases: [care homes, home care, senior living, elderly care]

- id: energy
  name: Energy and utilities
  description: We produce and supply power, fuel and water.
  aliases: [utilities, energy sector]

- id: oil-gas
  name: Oil and gas
  parent: energy
  description: We explore for, drill, refine and transport crude oil and natural gas.
  aliases: [petroleum, oilfield services, LNG, oil & gas]

- id: renewable-energy
  name: Renewable energy
  parent: energy
  description: We develop, build and operate solar parks, wind farms and hydropower plants.
  aliases: [renewables, solar, wind power, clean energy]

- id: power-utilities
  name: Power utilities
  parent: energy
  description: We generate electricity, run the grid and supply power and gas to homes and
    businesses.
  aliases: [electric utility, grid operator, energy supplier, nuclear power]

- id: energy-storage-hydrogen
  name: Energy storage and hydrogen
  parent: energy
  description: We make batteries, grid storage systems, electrolysers and fuel cells.
  aliases: [batteries, energy storage, hydrogen, fuel cells]

- id: water
  name: Water
  parent: energy
  description: We supply drinking water and treat wastewater.
  aliases: [water utility, water treatment, wastewater, desalination]

- id: waste-environmental-services
  name: Waste and environmental services
  parent: energy
  description: We collect and recycle waste, clean up pollution and help businesses cut carbon
    emissions.
  aliases: [waste management, recycling, environmental services, climate tech]

- id: manufacturing
  name: Manufacturing
  description: We make machines, vehicles and industrial products.
  aliases: [industrials, manufacturer]

- id: industrial-machinery
  name: Industrial machinery
  parent: manufacturing
  description: We manufacture machine tools, pumps, valves, engines and heavy equipment.
  aliases: [machinery, industrial equipment, mechanical engineering, machine tools]

- id: robotics-automation
  name: Robotics and automation
  parent: manufacturing
  description: We build robots, drones and control systems that automate factories and warehouses.
  aliases: [robotics, industrial automation, drones, motion control]

- id: electrical-equipment
  name: Electrical equipment
  parent: manufacturing
  description: We manufacture cables, transformers, motors, lighting and heating and cooling
    equipment.
  aliases: [electrical manufacturing, lighting, HVAC, switchgear]

- id: automotive
  name: Automotive
  parent: manufacturing
  description: We make and sell cars, trucks, electric vehicles and their parts.
  aliases: [car maker, auto parts, electric vehicles, car dealer]

- id: aerospace-defence
  name: Aerospace and defence
  parent: manufacturing
  description: We build aircraft, satellites, rockets and military systems.
  aliases: [aerospace, defense, defence, space]

- id: packaging-printing
  name: Packaging and printing
  parent: manufacturing
  description: We produce boxes, bottles, labels, paper and printed materials.
  aliases: [packaging, printing, pulp and paper, labels]

- id: materials
  name: Materials
  description: We extract and process raw materials for industry.
  aliases: [basic materials, raw materials]

- id: chemicals
  name: Chemicals
  parent: materials
  description: We produce specialty chemicals, plastics, coatings, adhesives and fertilisers.
  aliases: [chemical industry, plastics, polymers, coatings]

- id: mining
  name: Mining
  parent: materials
  description: We explore for and mine gold, copper, lithium, coal and other minerals.
  aliases: [minerals, quarrying, mineral exploration, mining company]

- id: metals
  name: Metals
  parent: materials
  description: We smelt, cast and fabricate steel, aluminium and metal components.
  aliases: [steel, aluminium, metal fabrication, foundry]

- id: building-materials
  name: Building materials
  parent: materials
  description: We supply cement, concrete, glass, timber and insulation to builders.
  aliases: [construction materials, cement, building products, timber]

- id: transport
  name: Transport and logistics
  description: We move goods and people.
  aliases: [transportation, transport & logistics]

- id: freight-logistics
  name: Freight and logistics
  parent: transport
  description: We provide freight forwarding, road haulage, warehousing and supply chain management.
  aliases: [logistics, freight forwarding, trucking, 3PL, warehousing]

- id: parcel-delivery
  name: Parcel delivery
  parent: transport
  description: We deliver parcels, post and same-day orders to the door.
  aliases: [courier, postal services, last mile delivery, express delivery]

- id: shipping-ports
  name: Shipping and ports
  parent: transport
  description: We own and operate cargo ships, tankers, ports and container terminals.
  aliases: [maritime, shipping, ports, shipbuilding]

- id: airlines-airports
  name: Airlines and airports
  parent: transport
  description: We fly passengers and cargo, and operate airports and ground handling.
  aliases: [airline, airport, aviation, air charter]

- id: rail-public-transport
  name: Rail and public transport
  parent: transport
  description: We operate trains, trams and bus services.
  aliases: [railway, rail, public transit, bus operator]

- id: mobility-services
  name: Mobility services
  parent: transport
  description: We offer ride hailing, car rental, scooter sharing, parking and vehicle charging.
  aliases: [ride hailing, car rental, micromobility, EV charging]

- id: property
  name: Construction and property
  description: We design, build and manage buildings.
  aliases: [built environment, construction and real estate]

- id: construction
  name: Construction
  parent: property
  description: We are contractors who build homes, commercial buildings, roads and infrastructure.
  aliases: [general contractor, housebuilder, building contractor, civil works]

- id: architecture-engineering
  name: Architecture and engineering
  parent: property
  description: Our architects and consulting engineers design buildings, interiors and infrastructure.
  aliases: [architecture, engineering consultancy, civil engineering, interior design]

- id: real-estate
  name: Real estate
  parent: property
  description: We develop, own, let and sell residential and commercial property.
  aliases: [property development, estate agency, REIT, proptech]

- id: facilities-services
  name: Facilities services
  parent: property
  description: We clean, guard and maintain offices and other buildings.
  aliases: [facilities management, cleaning services, security services, building maintenance]

- id: food
  name: Food and agriculture
  description: We grow and make food and drink.
  aliases: [agrifood, food industry]

- id: agriculture
  name: Agriculture
  parent: food
  description: We grow crops, raise livestock and fish, and supply farmers with seed and technology.
  aliases: [farming, agritech, agtech, aquaculture, forestry]

- id: food-production
  name: Food production
  parent: food
  description: We make snacks, dairy, meat, bakery products and food ingredients.
  aliases: [food manufacturing, food processing, packaged food, ingredients]

- id: beverages
  name: Beverages
  parent: food
  description: We brew, distil and bottle beer, wine, spirits, coffee and soft drinks.
  aliases: [drinks, brewery, winery, distillery]

- id: consumer
  name: Retail and consumer goods
  description: We make and sell products for shoppers.
  aliases: [consumer goods, FMCG, CPG]

- id: retail
  name: Retail
  parent: consumer
  description: We run supermarkets, department stores and chains of shops.
  aliases: [retailer, supermarket, grocery, stores]

- id: ecommerce
  name: E-commerce
  parent: consumer
  description: We run an online shop and marketplace where people buy and sell products.
  aliases: [online retail, online marketplace, online store, D2C]

- id: wholesale-distribution
  name: Wholesale and distribution
  parent: consumer
  description: We import, stock and distribute products to trade customers.
  aliases: [wholesale, distributor, import and export, wholesaler]

- id: fashion
  name: Fashion
  parent: consumer
  description: We design and make clothing, shoes, textiles, jewellery and accessories.
  aliases: [apparel, clothing, textiles, luxury goods]

- id: beauty-personal-care
  name: Beauty and personal care
  parent: consumer
  description: We make cosmetics, skincare, fragrances and toiletries.
  aliases: [cosmetics, beauty, personal care, skincare]

- id: home-leisure-goods
  name: Home and leisure goods
  parent: consumer
  description: We make furniture, home appliances, toys and sporting goods.
  aliases: [furniture, household goods, toys, sporting goods]

- id: media
  name: Media and marketing
  description: We create content and help brands to reach audiences.
  aliases: [media and entertainment, media company]

- id: publishing
  name: Publishing
  parent: media
  description: We publish news, magazines, books and trade journals in print and online.
  aliases: [publisher, news media, magazines, newspapers]

- id: film-tv-music
  name: Film, TV and music
  parent: media
  description: We produce, broadcast and stream films, television, radio and music.
  aliases: [broadcasting, film production, music, streaming]

- id: video-games
  name: Video games
  parent: media
  description: We develop and publish games for mobile, PC and console.
  aliases: [gaming, game studio, esports, game developer]

- id: advertising-pr
  name: Advertising and PR
  parent: media
  description: We are an agency for advertising, branding, digital marketing and public relations.
  aliases: [advertising agency, marketing agency, public relations, creative agency]

- id: marketing-technology
  name: Marketing technology
  parent: media
  description: Our platform automates campaigns, targets ads and measures marketing performance.
  aliases: [martech, adtech, marketing automation, programmatic advertising]

- id: social-platforms
  name: Social platforms
  parent: media
  description: Our app lets people connect, message and share with online communities.
  aliases: [social media, social network, dating app, messaging app]

- id: leisure
  name: Travel and leisure
  description: We host, feed and entertain guests.
  aliases: [hospitality, travel and hospitality]

- id: hotels
  name: Hotels
  parent: leisure
  description: We operate hotels, resorts and holiday accommodation.
  aliases: [hotel, lodging, accommodation, resorts]

- id: restaurants-catering
  name: Restaurants and catering
  parent: leisure
  description: We run restaurants, cafes, bars and catering services.
  aliases: [restaurant, catering, food service, pubs]

- id: travel-services
  name: Travel services
  parent: leisure
  description: We book flights, tours, cruises and business trips for travellers.
  aliases: [travel agency, tour operator, tourism, travel tech]

- id: events
  name: Events
  parent: leisure
  description: We organise conferences, trade shows and live events and run venues.
  aliases: [event organiser, exhibitions, conferences, event management]

- id: sport-recreation
  name: Sport and recreation
  parent: leisure
  description: We run sports clubs, gyms, theme parks and visitor attractions.
  aliases: [sports, fitness, recreation, attractions]

- id: gambling
  name: Gambling
  parent: leisure
  description: We operate casinos, lotteries and sports betting.
  aliases: [betting, casino, iGaming, lottery]

- id: professional-services
  name: Professional services
  description: We advise and support other businesses.
  aliases: [business services, B2B services]

- id: management-consulting
  name: Management consulting
  parent: professional-services
  description: We advise organisations on strategy, operations and transformation.
  aliases: [consulting, consultancy, advisory, strategy consulting]

- id: legal-services
  name: Legal services
  parent: professional-services
  description: We are a law firm advising on corporate law, disputes and intellectual property.
  aliases: [law firm, legal, solicitors, legaltech]

- id: accounting
  name: Accounting
  parent: professional-services
  description: We provide audit, tax, bookkeeping and accountancy services.
  aliases: [accountancy, audit firm, tax advisory, bookkeeping]

- id: staffing-hr
  name: Staffing and HR
  parent: professional-services
  description: We recruit and place staff, and provide payroll and HR solutions to employers.
  aliases: [recruitment, staffing, executive search, HR tech]

- id: research-information
  name: Research and information
  parent: professional-services
  description: We sell market research, surveys, ratings and business data.
  aliases: [market research, business information, data provider, credit ratings]

- id: outsourcing
  name: Outsourcing
  parent: professional-services
  description: We run call centres, back-office processes and translation for our clients.
  aliases: [BPO, call center, contact centre, business process outsourcing]

- id: testing-certification
  name: Testing and certification
  parent: professional-services
  description: We test, inspect and certify products and sites against standards.
  aliases: [inspection, certification body, calibration, TIC]

- id: public
  name: Public sector and education
  description: We serve the public, members and learners.
  aliases: [public sector, third sector]

- id: government
  name: Government
  parent: public
  description: We are a ministry, agency or local authority that delivers public services
    and regulates.
  aliases: [public administration, local government, regulator, government agency]

- id: schools-universities
  name: Schools and universities
  parent: public
  description: We teach pupils and students, award degrees and carry out academic research.
  aliases: [university, school, higher education, college]

- id: training-edtech
  name: Training and edtech
  parent: public
  description: We offer online courses, tutoring, professional training and learning software.
  aliases: [edtech, e-learning, training provider, online learning]

- id: charities
  name: Charities
  parent: public
  description: We are a non-profit that raises funds to help communities and causes.
  aliases: [non-profit, nonprofit, NGO, charity, foundation]

- id: associations
  name: Associations
  parent: public
  description: We are a membership body representing an industry or profession.
  aliases: [trade association, professional body, chamber of commerce, trade union]
