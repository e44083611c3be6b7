- id: finance
  name: Finance and fintech
  description: Banks, insurers, investors and the technology of money.
  aliases: [finance, fintech, financial services]

- id: payments
  name: Payments
  parent: finance
  description: Card payments, merchant acquiring, checkout, digital wallets and instant account-to-account
    transfers.
  aliases: [payment processing, digital wallets, real-time payments, card payments, contactless]

- id: cross-border-payments
  name: Cross-border payments
  parent: finance
  description: 'Sending money abroad: remittances, correspondent banking and foreign exchange
    fees.'
  aliases: [remittances, international money transfer, correspondent banking, FX payments]

- id: banking
  name: Banking
  parent: finance
  description: Retail and commercial banks, their deposits, branches, capital and digital
    challengers.
  aliases: [banks, retail banking, neobanks, digital banking, core banking]

- id: open-banking
  name: Open banking
  parent: finance
  description: APIs that share bank account data with consent and embed financial services
    in other apps.
  aliases: [open finance, PSD2, embedded finance, banking as a service]

- id: lending-credit
  name: Lending and credit
  parent: finance
  description: Loans, mortgages, credit scoring and instalment plans for consumers and small
    businesses.
  aliases: [lending, loans, buy now pay later, BNPL, mortgages]

- id: fraud-prevention
  name: Fraud prevention
  parent: finance
  description: Detecting scams, stolen cards, chargebacks and account takeover.
  aliases: [fraud, fraud detection, scams, chargebacks, payment fraud]

- id: financial-crime-compliance
  name: Financial crime compliance
  parent: finance
  description: Anti-money laundering checks, know-your-customer rules and sanctions screening
    at banks.
  aliases: [AML, KYC, money laundering, regtech]

- id: crypto
  name: Crypto and digital assets
  parent: finance
  description: Bitcoin, stablecoins, crypto exchanges, blockchain and tokenised assets.
  aliases: [cryptocurrency, bitcoin, blockchain, stablecoins, CBDC]

- id: insurance
  name: Insurance
  parent: finance
  description: Insurers and reinsurers, underwriting, premiums, brokers and claims.
  aliases: [insurtech, reinsurance, underwriting, insurance claims]

- id: asset-wealth-management
  name: Asset and wealth management
  parent: finance
  description: Fund managers, ETFs, pensions and investment advice for clients' portfolios.
  aliases: [asset management, wealth management, pensions, ETFs, hedge funds]

- id: financial-markets
  name: Financial markets
  parent: finance
  description: Share prices, stock indexes, bond yields and currencies as investors trade.
  aliases: [stock market, capital markets, equities, bonds, forex]

- id: accounting-treasury
  name: Accounting and treasury
  parent: finance
  description: How finance teams handle bookkeeping, audit, invoicing, cash flow and working
    capital.
  aliases: [accounting, corporate treasury, audit, e-invoicing, trade finance]

- id: private-markets
  name: Private markets
  parent: finance
  description: Private equity and private credit funds, their fundraising, limited partners
    and exits.
  aliases: [private equity, private credit, alternative investments, limited partners]

- id: personal-finance
  name: Personal finance
  parent: finance
  description: Household budgeting, savings accounts, debt and planning for retirement.
  aliases: [savings, budgeting, financial inclusion, financial wellbeing]

- id: enterprise-it
  name: Enterprise IT
  description: The software, computers and infrastructure that organisations run.
  aliases: [information technology, IT, enterprise technology]

- id: cloud-computing
  name: Cloud computing
  parent: enterprise-it
  description: Moving workloads to public and hybrid cloud providers and managing their cost.
  aliases: [cloud, cloud migration, hybrid cloud, IaaS, serverless]

- id: data-centres
  name: Data centres
  parent: enterprise-it
  description: Building, powering and cooling server halls, colocation and storage capacity.
  aliases: [data centers, colocation, servers, hyperscale]

- id: business-software
  name: Business software
  parent: enterprise-it
  description: ERP, CRM and other software-as-a-service applications that companies run on.
  aliases: [enterprise software, SaaS, ERP, CRM]

- id: software-development
  name: Software development
  parent: enterprise-it
  description: Programming languages, frameworks, open source code and developer tools.
  aliases: [programming, software engineering, open source, coding]

- id: devops
  name: DevOps
  parent: enterprise-it
  description: Deploying and monitoring applications with containers, Kubernetes and delivery
    pipelines.
  aliases: [Kubernetes, CI/CD, observability, platform engineering]

- id: digital-transformation
  name: Digital transformation
  parent: enterprise-it
  description: CIOs modernising legacy systems, outsourcing IT and automating business processes.
  aliases: [IT strategy, IT modernisation, digitalisation, RPA]

- id: workplace-technology
  name: Workplace technology
  parent: enterprise-it
  description: Video meetings, chat, e-mail and office productivity tools for employees.
  aliases: [collaboration tools, unified communications, video conferencing, digital workplace]

- id: semiconductors
  name: Semiconductors
  parent: enterprise-it
  description: Chip design, processors, GPUs, foundries and wafer fabrication.
  aliases: [chips, chipmakers, microchips, processors]

- id: devices
  name: Computers and devices
  parent: enterprise-it
  description: Laptops, smartphones, wearables, headsets and their operating systems.
  aliases: [consumer electronics, smartphones, PCs, gadgets, virtual reality]

- id: quantum-computing
  name: Quantum computing
  parent: enterprise-it
  description: Qubits, quantum processors, error correction and quantum algorithms.
  aliases: [quantum, qubits, quantum technology, quantum computers]

- id: storage-backup
  name: Storage and backup
  parent: enterprise-it
  description: Flash and disk storage arrays, backups and disaster recovery.
  aliases: [data storage, backup, disaster recovery, SSDs]

- id: it-services
  name: IT services
  parent: enterprise-it
  description: Managed service providers, resellers, systems integrators and IT support contracts.
  aliases: [managed services, MSPs, IT channel, ITSM]

- id: ai-data
  name: AI and data
  description: Artificial intelligence and the management and analysis of data.
  aliases: [artificial intelligence, AI]

- id: generative-ai
  name: Generative AI
  parent: ai-data
  description: Large language models, chatbots and AI agents that write text, code and images.
  aliases: [GenAI, LLMs, large language models, chatbots, AI agents]

- id: machine-learning
  name: Machine learning
  parent: ai-data
  description: Training and deploying predictive models and neural networks, including computer
    vision.
  aliases: [deep learning, MLOps, data science, computer vision]

- id: ai-governance
  name: AI governance
  parent: ai-data
  description: Rules, safety, bias and ethics in the use of artificial intelligence.
  aliases: [AI regulation, responsible AI, AI ethics, AI Act]

- id: analytics
  name: Analytics
  parent: ai-data
  description: Dashboards, metrics and business intelligence that inform decisions.
  aliases: [business intelligence, data analytics, data visualisation, big data]

- id: data-management
  name: Data management
  parent: ai-data
  description: Databases, data warehouses, pipelines, data quality and governance.
  aliases: [databases, data engineering, data warehouse, data governance]

- id: cybersecurity
  name: Cybersecurity
  description: Attacks on computer systems and the defence against them.
  aliases: [cyber security, information security, infosec]

- id: ransomware-malware
  name: Ransomware and malware
  parent: cybersecurity
  description: Criminal gangs infect systems with malicious software, encrypt files and demand
    ransoms.
  aliases: [ransomware, malware, botnets, spyware]

- id: data-breaches
  name: Data breaches
  parent: cybersecurity
  description: Hackers steal or leak customer records, and the company notifies those affected.
  aliases: [data breach, data leak, hacked, stolen data]

- id: vulnerabilities
  name: Vulnerabilities
  parent: cybersecurity
  description: Security flaws in software, exploits and the patches that fix them.
  aliases: [zero-day, CVE, security patches, exploits]

- id: identity-access
  name: Identity and access
  parent: cybersecurity
  description: Passwords, multi-factor authentication, biometrics and defence against phishing.
  aliases: [IAM, authentication, digital identity, passkeys, phishing]

- id: network-cloud-security
  name: Network and cloud security
  parent: cybersecurity
  description: Firewalls, zero trust, encryption and protecting cloud workloads and endpoints.
  aliases: [network security, cloud security, zero trust, DDoS]

- id: security-operations
  name: Security operations
  parent: cybersecurity
  description: Threat intelligence, detection and incident response against hacking groups.
  aliases: [threat intelligence, incident response, SIEM, cyber espionage]

- id: telecoms
  name: Telecommunications
  description: Phone and internet networks and their operators.
  aliases: [telecom, telcos]

- id: mobile-networks
  name: Mobile networks
  parent: telecoms
  description: Mobile operators, 5G roll-outs, spectrum auctions, towers and subscribers.
  aliases: [5G, 6G, spectrum, mobile operators, Open RAN]

- id: broadband
  name: Broadband
  parent: telecoms
  description: Fibre to the home, cable internet providers and subsea cables.
  aliases: [fibre, fiber, FTTH, ISPs]

- id: satellite-communications
  name: Satellite communications
  parent: telecoms
  description: Internet and phone connectivity from satellite constellations.
  aliases: [satcom, satellite broadband, LEO satellites, direct-to-device]

- id: iot
  name: Internet of things
  parent: telecoms
  description: Connected sensors and smart devices, and the edge networks that link them.
  aliases: [M2M, connected devices, edge computing, smart cities]

- id: enterprise-networking
  name: Enterprise networking
  parent: telecoms
  description: Routers, switches, Wi-Fi and wide area networks for businesses.
  aliases: [networking, SD-WAN, Wi-Fi, Ethernet]

- id: healthcare
  name: Healthcare
  description: Patient care and the organisations that provide it.
  aliases: [health care, health, medicine]

- id: hospitals
  name: Hospitals
  parent: healthcare
  description: 'Running hospitals and clinics: beds, waiting lists, emergency departments
    and patient safety.'
  aliases: [health systems, hospital management, patient care, primary care]

- id: digital-health
  name: Digital health
  parent: healthcare
  description: Telemedicine, virtual wards, health apps and remote patient monitoring.
  aliases: [telehealth, telemedicine, healthtech, remote monitoring]

- id: health-it
  name: Health IT
  parent: healthcare
  description: Electronic health records, clinical software and sharing patient data.
  aliases: [EHR, electronic health records, health informatics, EMR]

- id: medical-devices
  name: Medical devices
  parent: healthcare
  description: Implants, surgical robots, monitors and other equipment used to treat patients.
  aliases: [medtech, medical equipment, implants, surgical robotics]

- id: diagnostics-imaging
  name: Diagnostics and imaging
  parent: healthcare
  description: Laboratory tests, screening, MRI and CT scans that detect disease.
  aliases: [diagnostics, radiology, medical imaging, pathology]

- id: health-funding-insurance
  name: Health funding and insurance
  parent: healthcare
  description: Health plans, reimbursement, public health budgets and the cost of care.
  aliases: [health insurance, Medicare, health policy, payers]

- id: public-health
  name: Public health
  parent: healthcare
  description: Disease outbreaks, infections, obesity and prevention across populations.
  aliases: [epidemics, pandemic, infectious diseases, epidemiology]

- id: mental-health
  name: Mental health
  parent: healthcare
  description: Depression, anxiety, addiction, therapy and psychiatric services.
  aliases: [psychiatry, behavioral health, counselling, addiction treatment]

- id: clinical-workforce
  name: Clinical workforce
  parent: healthcare
  description: Shortages, training, rotas and pay of nurses and doctors.
  aliases: [nursing, healthcare staffing, physician burnout, medical education]

- id: social-care
  name: Social care
  parent: healthcare
  description: Care homes and home care for older and disabled people.
  aliases: [elderly care, long-term care, nursing homes, home care]

- id: chronic-disease
  name: Chronic disease
  parent: healthcare
  description: Treating diabetes, heart disease, dementia and other long-term conditions.
  aliases: [diabetes, cardiology, heart disease, dementia]

- id: dentistry
  name: Dentistry
  parent: healthcare
  description: Dental practices, oral health, orthodontics and dental implants.
  aliases: [dental, oral health, orthodontics, dental care]

- id: pharma
  name: Pharma and biotech
  description: Discovering, testing, making and selling medicines.
  aliases: [pharmaceuticals, biotech, life sciences]

- id: drug-discovery
  name: Drug discovery
  parent: pharma
  description: Finding drug targets and candidate molecules in preclinical research.
  aliases: [preclinical research, medicinal chemistry, drug development, drug design]

- id: clinical-trials
  name: Clinical trials
  parent: pharma
  description: Phase 1 to 3 studies that enrol patients to test a treatment's safety and efficacy.
  aliases: [clinical research, trial results, phase 3, clinical studies]

- id: drug-approvals
  name: Drug approvals
  parent: pharma
  description: Medicines regulators review, approve, label or recall drugs.
  aliases: [FDA approval, marketing authorisation, pharmacovigilance, drug safety]

- id: cell-gene-therapy
  name: Cell and gene therapy
  parent: pharma
  description: Gene editing, genome sequencing and engineered cells as treatments.
  aliases: [gene therapy, CRISPR, CAR-T, genomics]

- id: oncology
  name: Oncology
  parent: pharma
  description: Cancer treatments, tumours, chemotherapy and immunotherapy.
  aliases: [cancer, cancer drugs, immuno-oncology, tumours]

- id: vaccines
  name: Vaccines
  parent: pharma
  description: Developing vaccines and running immunisation campaigns.
  aliases: [vaccination, immunisation, mRNA vaccines, boosters]

- id: pharmaceutical-manufacturing
  name: Pharmaceutical manufacturing
  parent: pharma
  description: Producing drug ingredients and biologics in sterile plants under good manufacturing
    practice.
  aliases: [bioprocessing, CDMO, GMP, fill-finish]

- id: drug-pricing-access
  name: Drug pricing and access
  parent: pharma
  description: Prescription prices, generics, biosimilars, pharmacies and medicine shortages.
  aliases: [drug prices, market access, generics, biosimilars, pharmacy]

- id: laboratory-science
  name: Laboratory science
  parent: pharma
  description: Lab instruments, reagents, microscopy and analytical methods for research.
  aliases: [lab equipment, lab automation, mass spectrometry, chromatography]

- id: energy
  name: Energy
  description: Producing, moving and selling power and fuel.
  aliases: [energy industry, power and utilities]

- id: oil-gas
  name: Oil and gas
  parent: energy
  description: Crude oil prices, drilling, refineries, pipelines and liquefied natural gas.
  aliases: [oil, natural gas, LNG, OPEC, petroleum]

- id: solar
  name: Solar power
  parent: energy
  description: Solar farms, rooftop panels and photovoltaic modules.
  aliases: [solar energy, photovoltaics, solar PV, solar panels]

- id: wind
  name: Wind power
  parent: energy
  description: Onshore and offshore wind farms and their turbines.
  aliases: [wind energy, offshore wind, wind turbines, wind farms]

- id: nuclear
  name: Nuclear power
  parent: energy
  description: Nuclear reactors, uranium fuel, small modular designs and fusion.
  aliases: [nuclear energy, SMRs, reactors, fusion]

- id: hydrogen
  name: Hydrogen
  parent: energy
  description: Green hydrogen, electrolysers, fuel cells and ammonia as fuel.
  aliases: [green hydrogen, electrolysers, fuel cells, green ammonia]

- id: energy-storage
  name: Energy storage
  parent: energy
  description: Grid batteries, lithium-ion cells and long-duration storage.
  aliases: [battery storage, BESS, batteries, pumped hydro]

- id: power-grids
  name: Power grids
  parent: energy
  description: Electricity transmission and distribution, substations, grid connections and
    outages.
  aliases: [smart grid, electricity networks, transmission lines, smart meters]

- id: energy-markets
  name: Energy markets
  parent: energy
  description: Wholesale electricity prices, tariffs, power purchase agreements and household
    energy bills.
  aliases: [power prices, energy trading, PPAs, energy bills]

- id: bioenergy
  name: Bioenergy
  parent: energy
  description: Biofuels, biogas, biomass and sustainable aviation fuel.
  aliases: [biofuels, biogas, biomass, renewable diesel]

- id: energy-efficiency
  name: Energy efficiency
  parent: energy
  description: Cutting energy use with heat pumps, insulation and building retrofits.
  aliases: [heat pumps, retrofit, district heating, energy saving]

- id: coal-gas-power
  name: Coal and gas power
  parent: energy
  description: Coal and gas-fired power stations, their turbines and their closure.
  aliases: [coal, thermal power, gas turbines, coal phase-out]

- id: hydro-geothermal-power
  name: Hydro and geothermal power
  parent: energy
  description: Hydroelectric dams, tidal and wave power, and geothermal wells.
  aliases: [hydropower, geothermal, tidal energy, hydroelectric]

- id: sustainability
  name: Sustainability
  description: The environment and how business affects it.
  aliases: [environment, green business]

- id: climate-net-zero
  name: Climate and net zero
  parent: sustainability
  description: Global warming, emissions targets and plans to decarbonise.
  aliases: [climate change, net zero, decarbonisation, greenhouse gases]

- id: carbon-markets-capture
  name: Carbon markets and capture
  parent: sustainability
  description: Carbon credits, emissions trading, and capturing and storing carbon dioxide.
  aliases: [carbon credits, carbon capture, CCS, emissions trading]

- id: esg
  name: ESG reporting
  parent: sustainability
  description: Corporate sustainability disclosures, ESG ratings and green finance.
  aliases: [CSRD, sustainability reporting, green bonds, sustainable finance]

- id: waste-recycling
  name: Waste and recycling
  parent: sustainability
  description: Collecting, reusing and recycling plastic and other waste.
  aliases: [recycling, circular economy, waste management, plastic waste]

- id: water
  name: Water
  parent: sustainability
  description: Drinking water supply, sewage treatment, drought and water utilities.
  aliases: [wastewater, water treatment, desalination, water scarcity]

- id: nature-pollution
  name: Nature and pollution
  parent: sustainability
  description: Biodiversity, forests, wildlife conservation and contamination of air and land.
  aliases: [biodiversity, deforestation, pollution, conservation]

- id: manufacturing
  name: Manufacturing
  description: Factories, materials and industrial production.
  aliases: [industry, industrial production]

- id: robotics-automation
  name: Robotics and automation
  parent: manufacturing
  description: Industrial robots, cobots and control systems on production lines.
  aliases: [robotics, industrial automation, cobots, robots]

- id: smart-factories
  name: Smart factories
  parent: manufacturing
  description: Digital twins, machine data and predictive maintenance in plants.
  aliases: [Industry 4.0, IIoT, digital twins, predictive maintenance]

- id: 3d-printing
  name: 3D printing
  parent: manufacturing
  description: Printing metal and polymer parts layer by layer.
  aliases: [additive manufacturing, rapid prototyping, 3D printers, metal printing]

- id: machinery-production
  name: Machinery and production
  parent: manufacturing
  description: Machine tools, new plants, lean production and quality control on the shop
    floor.
  aliases: [machining, CNC, lean manufacturing, industrial equipment]

- id: chemicals
  name: Chemicals
  parent: manufacturing
  description: Petrochemicals, polymers, coatings and specialty chemical plants.
  aliases: [chemical industry, plastics, petrochemicals, advanced materials]

- id: mining-metals
  name: Mining and metals
  parent: manufacturing
  description: Mines, ore, critical minerals and the production of steel, copper and aluminium.
  aliases: [mining, steel, metals, critical minerals]

- id: packaging
  name: Packaging
  parent: manufacturing
  description: Cartons, bottles, films, labels and the machines that pack goods.
  aliases: [packaging design, labelling, flexible packaging, corrugated]

- id: electronics-manufacturing
  name: Electronics manufacturing
  parent: manufacturing
  description: Circuit boards, electronic components, sensors and contract assembly.
  aliases: [PCBs, electronic components, embedded systems, photonics]

- id: logistics
  name: Logistics and maritime
  description: Moving and storing goods by land and sea.
  aliases: [freight, transport and logistics]

- id: supply-chain-management
  name: Supply chain management
  parent: logistics
  description: Planning inventory and demand, and coping with shortages and supplier disruption.
  aliases: [supply chain, supply chain resilience, inventory management, nearshoring]

- id: procurement
  name: Procurement
  parent: logistics
  description: Sourcing, tenders and negotiating contracts with suppliers.
  aliases: [purchasing, sourcing, supplier management, tendering]

- id: warehousing
  name: Warehousing
  parent: logistics
  description: Distribution centres, order picking, fulfilment and cold storage.
  aliases: [warehouses, fulfilment, intralogistics, cold chain]

- id: road-freight
  name: Road freight
  parent: logistics
  description: Trucking companies, lorry drivers, haulage rates and fleet management.
  aliases: [trucking, haulage, fleet management, HGVs]

- id: last-mile-delivery
  name: Last-mile delivery
  parent: logistics
  description: Couriers, parcel lockers and delivering online orders to the door.
  aliases: [last mile, parcel delivery, couriers, postal services]

- id: ocean-shipping
  name: Ocean shipping
  parent: logistics
  description: Container lines, tankers, bulk carriers and sea freight rates.
  aliases: [shipping, container shipping, sea freight, maritime]

- id: ports
  name: Ports
  parent: logistics
  description: Port terminals, cranes, berths, congestion and container throughput.
  aliases: [container terminals, harbours, port operations, seaports]

- id: shipbuilding-marine-technology
  name: Shipbuilding and marine technology
  parent: logistics
  description: Shipyards, new vessels, marine engines and bunker fuels.
  aliases: [shipbuilding, shipyards, marine fuels, newbuilds]

- id: rail-transit
  name: Rail and transit
  parent: logistics
  description: Railways, freight trains, metros and bus networks.
  aliases: [rail, railways, rail freight, public transport]

- id: aviation
  name: Aviation and aerospace
  description: Flight, space and defence.
  aliases: [aerospace, air transport]

- id: airlines
  name: Airlines
  parent: aviation
  description: Carriers' routes, fares, fleets and passenger numbers.
  aliases: [air travel, low-cost carriers, flights, commercial aviation]

- id: airports
  name: Airports
  parent: aviation
  description: Runways, passenger terminals, ground handling and air traffic control.
  aliases: [airport operations, ground handling, air traffic management, airport security]

- id: aircraft-maintenance
  name: Aircraft and maintenance
  parent: aviation
  description: Building, ordering, certifying and repairing aircraft and jet engines.
  aliases: [aircraft manufacturing, MRO, jet engines, business jets]

- id: air-cargo
  name: Air cargo
  parent: aviation
  description: Freighter aircraft, belly capacity and air freight rates.
  aliases: [air freight, airfreight, freighters, cargo airlines]

- id: drones
  name: Drones
  parent: aviation
  description: Uncrewed aircraft and electric air taxis.
  aliases: [UAVs, eVTOL, advanced air mobility, unmanned aircraft]

- id: space
  name: Space
  parent: aviation
  description: Rocket launches, spacecraft and missions to orbit, the Moon and Mars.
  aliases: [space industry, rockets, spaceflight, space exploration]

- id: defence
  name: Defence
  parent: aviation
  description: Military spending, weapons contracts, missiles and the armed forces.
  aliases: [defense, military, arms industry, defence procurement]

- id: automotive
  name: Automotive
  description: Road vehicles and the companies that make and sell them.
  aliases: [auto industry, cars]

- id: electric-vehicles
  name: Electric vehicles
  parent: automotive
  description: Battery electric cars, their range and sales, and charging stations.
  aliases: [EVs, EV charging, electric cars, e-mobility]

- id: autonomous-connected-vehicles
  name: Autonomous and connected vehicles
  parent: automotive
  description: Self-driving cars, robotaxis, driver assistance and in-car software.
  aliases: [self-driving, autonomous vehicles, ADAS, connected cars]

- id: vehicle-manufacturing
  name: Vehicle manufacturing
  parent: automotive
  description: Carmakers, new models, assembly plants, parts suppliers and recalls.
  aliases: [carmakers, automakers, auto parts, car production]

- id: car-sales-aftermarket
  name: Car sales and aftermarket
  parent: automotive
  description: Dealerships, used cars, leasing and repair workshops.
  aliases: [car dealers, used cars, aftermarket, vehicle leasing]

- id: shared-mobility
  name: Shared mobility
  parent: automotive
  description: Ride hailing, taxis, car sharing and e-scooter rental in cities.
  aliases: [ride hailing, micromobility, car sharing, mobility as a service]

- id: property
  name: Construction and property
  description: Building, owning and running real estate.
  aliases: [real estate, built environment]

- id: construction
  name: Construction
  parent: property
  description: Contractors, building sites, materials and construction methods.
  aliases: [building contractors, building materials, modular construction, BIM]

- id: infrastructure
  name: Infrastructure
  parent: property
  description: Public works on roads, bridges and tunnels and how they are funded.
  aliases: [civil engineering, public works, highways, megaprojects]

- id: commercial-property
  name: Commercial property
  parent: property
  description: Office, retail and industrial buildings, their leases, rents and investors.
  aliases: [commercial real estate, CRE, office market, REITs]

- id: housing
  name: Housing
  parent: property
  description: House prices, home sales, rents and building new homes.
  aliases: [housing market, residential property, housebuilding, affordable housing]

- id: architecture-planning
  name: Architecture and planning
  parent: property
  description: The design of buildings and interiors, and urban planning.
  aliases: [architecture, urban planning, interior design, zoning]

- id: facilities-management
  name: Facilities management
  parent: property
  description: Operating and maintaining buildings, with smart controls, cleaning and security.
  aliases: [smart buildings, building management, proptech, HVAC]

- id: food
  name: Food and agriculture
  description: Growing, making and serving food and drink.
  aliases: [agrifood, food industry]

- id: crop-farming
  name: Crop farming
  parent: food
  description: Farmers, harvests, grain prices, seeds and fertiliser.
  aliases: [farming, agriculture, crops, horticulture]

- id: livestock-fisheries
  name: Livestock and fisheries
  parent: food
  description: Cattle, pigs, poultry, dairy herds, fishing and fish farms.
  aliases: [livestock, dairy farming, aquaculture, animal health]

- id: agritech
  name: Agritech
  parent: food
  description: Precision farming, farm sensors, autonomous tractors and vertical farms.
  aliases: [agtech, precision agriculture, vertical farming, farm machinery]

- id: food-manufacturing
  name: Food manufacturing
  parent: food
  description: Food brands, ingredients, processing and new products such as plant-based protein.
  aliases: [food processing, ingredients, alternative proteins, packaged food]

- id: food-safety
  name: Food safety
  parent: food
  description: Food recalls, contamination, allergens and hygiene inspections.
  aliases: [food recalls, foodborne illness, allergens, food hygiene]

- id: drinks
  name: Drinks
  parent: food
  description: Beer, wine, spirits, coffee and soft drinks and their producers.
  aliases: [beverages, brewing, wine and spirits, soft drinks]

- id: restaurants
  name: Restaurants
  parent: food
  description: Restaurant chains, menus, catering and meal delivery.
  aliases: [foodservice, catering, fast food, food delivery]

- id: retail
  name: Retail
  description: Selling goods to shoppers.
  aliases: [retailing, retail industry]

- id: ecommerce
  name: E-commerce
  parent: retail
  description: Online shops, marketplaces, conversion and returns.
  aliases: [online retail, online shopping, marketplaces, D2C]

- id: stores
  name: Stores
  parent: retail
  description: Store openings and closures, footfall, self-checkout and in-store technology.
  aliases: [high street, brick and mortar, retail technology, omnichannel]

- id: grocery-consumer-goods
  name: Grocery and consumer goods
  parent: retail
  description: Supermarkets, own labels and the household brands on their shelves.
  aliases: [grocery, supermarkets, FMCG, CPG]

- id: fashion-beauty
  name: Fashion and beauty
  parent: retail
  description: Clothing, footwear, luxury and cosmetics brands.
  aliases: [fashion, apparel, luxury goods, cosmetics]

- id: customer-experience
  name: Customer experience
  parent: retail
  description: Customer service, contact centres, satisfaction and loyalty programmes.
  aliases: [CX, customer service, loyalty, contact centres]

- id: marketing-media
  name: Marketing and media
  description: Reaching audiences with content and advertising.
  aliases: [marketing, media]

- id: advertising
  name: Advertising
  parent: marketing-media
  description: Ad campaigns, agencies, media buying and programmatic ad technology.
  aliases: [adtech, programmatic, ad agencies, digital advertising]

- id: search-content-marketing
  name: Search and content marketing
  parent: marketing-media
  description: Winning traffic through search rankings, keywords, blogs and content.
  aliases: [SEO, content marketing, search marketing, PPC]

- id: marketing-technology
  name: Marketing technology
  parent: marketing-media
  description: Marketing automation, e-mail campaigns, customer data and personalisation.
  aliases: [martech, marketing automation, email marketing, first-party data]

- id: social-media
  name: Social media
  parent: marketing-media
  description: Social networks, influencers, creators and content moderation.
  aliases: [social networks, influencer marketing, creator economy, social platforms]

- id: brand-pr
  name: Brand and PR
  parent: marketing-media
  description: Brand identity, reputation and public relations.
  aliases: [branding, public relations, rebrand, corporate communications]

- id: b2b-sales
  name: B2B sales
  parent: marketing-media
  description: Prospecting, lead generation, pipelines and closing deals with business buyers.
  aliases: [sales, lead generation, account-based marketing, sales enablement]

- id: publishing
  name: Publishing
  parent: marketing-media
  description: Newspapers, magazines and books, newsrooms, paywalls and subscriptions.
  aliases: [journalism, news media, paywalls, digital publishing]

- id: tv-film-music
  name: TV, film and music
  parent: marketing-media
  description: Streaming services, broadcasters, studios, podcasts and record labels.
  aliases: [streaming, broadcasting, entertainment, music industry]

- id: games-betting
  name: Games and betting
  parent: marketing-media
  description: Video game studios, consoles, esports and online gambling.
  aliases: [video games, gaming, esports, gambling]

- id: market-research
  name: Market research
  parent: marketing-media
  description: Surveys, panels and studies of consumer behaviour and audiences.
  aliases: [consumer insights, surveys, audience measurement, consumer trends]

- id: management
  name: HR and management
  description: Leading organisations and their people.
  aliases: [human resources, HR]

- id: recruitment
  name: Recruitment
  parent: management
  description: Hiring, job candidates, interviews and talent shortages.
  aliases: [hiring, talent acquisition, recruiting, staffing]

- id: pay-benefits
  name: Pay and benefits
  parent: management
  description: Salaries, bonuses, payroll and employee benefits.
  aliases: [compensation, payroll, employee benefits, salaries]

- id: learning-skills
  name: Learning and skills
  parent: management
  description: Staff training, apprenticeships, courses and education for work.
  aliases: [training, upskilling, L&D, edtech]

- id: workplace-culture
  name: Workplace culture
  parent: management
  description: Employee engagement, wellbeing, and remote and hybrid working.
  aliases: [hybrid work, remote work, employee engagement, future of work]

- id: diversity-inclusion
  name: Diversity and inclusion
  parent: management
  description: Gender and ethnic representation, equal opportunity and accessibility at work.
  aliases: [DEI, diversity, gender pay gap, equality]

- id: leadership
  name: Leadership
  parent: management
  description: How managers lead teams, set strategy and manage change.
  aliases: [business strategy, change management, management skills, executive coaching]

- id: labour-relations
  name: Labour relations
  parent: management
  description: Trade unions, strikes, collective bargaining and workers' rights.
  aliases: [unions, strikes, employment law, industrial action]

- id: workplace-safety
  name: Workplace safety
  parent: management
  description: Accidents at work, hazards, protective equipment and safety inspections.
  aliases: [health and safety, EHS, occupational health, OSHA]

- id: corporate-governance
  name: Corporate governance
  parent: management
  description: Boards, shareholder votes, activist investors and business ethics.
  aliases: [boards, shareholder activism, executive pay, business ethics]

- id: project-management
  name: Project management
  parent: management
  description: Planning and delivering projects with schedules, budgets and agile teams.
  aliases: [agile, scrum, PMO, programme management]

- id: legal-policy
  name: Legal and policy
  description: Law, regulation and government as they affect business.
  aliases: [law, regulation, public policy]

- id: data-privacy
  name: Data privacy
  parent: legal-policy
  description: Data protection law, consent, cookies and fines for misusing personal data.
  aliases: [GDPR, data protection, privacy, CCPA]

- id: competition-law
  name: Competition law
  parent: legal-policy
  description: Antitrust investigations of monopolies, cartels and market power.
  aliases: [antitrust, monopoly, merger control, cartels]

- id: intellectual-property
  name: Intellectual property
  parent: legal-policy
  description: Patents, trademarks, copyright and infringement.
  aliases: [patents, copyright, trademarks, IP law]

- id: litigation
  name: Litigation
  parent: legal-policy
  description: Lawsuits, court rulings, settlements and the law firms involved.
  aliases: [lawsuits, class actions, law firms, arbitration]

- id: financial-regulation
  name: Financial regulation
  parent: legal-policy
  description: Supervisors' rules and fines for banks and securities markets.
  aliases: [banking regulation, Basel III, securities regulation, MiFID]

- id: tax
  name: Tax
  parent: legal-policy
  description: Corporate tax, VAT, tax reform and the tax authorities.
  aliases: [taxation, VAT, corporation tax, transfer pricing]

- id: trade-tariffs
  name: Trade and tariffs
  parent: legal-policy
  description: Import tariffs, trade agreements, customs, sanctions and export controls.
  aliases: [tariffs, international trade, customs, sanctions]

- id: government-politics
  name: Government and politics
  parent: legal-policy
  description: Elections, legislation, ministers and public spending.
  aliases: [politics, elections, public sector, geopolitics]

- id: business
  name: Economy and corporate news
  description: The economy, and companies' deals, results and people.
  aliases: [business news, corporate news]

- id: economy
  name: Economy
  parent: business
  description: Economic growth, GDP, unemployment, consumer confidence and recession.
  aliases: [economics, GDP, macroeconomics, recession]

- id: inflation-interest-rates
  name: Inflation and interest rates
  parent: business
  description: Central banks raise or cut interest rates as consumer prices change.
  aliases: [inflation, interest rates, monetary policy, central banks]

- id: mergers-acquisitions
  name: Mergers and acquisitions
  parent: business
  description: A company agrees to buy or merge with another in a takeover deal.
  aliases: [M&A, acquisitions, takeovers, buyouts]

- id: earnings
  name: Earnings
  parent: business
  description: A company reports quarterly revenue, profit and its outlook.
  aliases: [financial results, quarterly results, annual results, profit warning]

- id: startup-funding
  name: Startup funding
  parent: business
  description: A startup raises a seed or series round from venture capital investors.
  aliases: [venture capital, funding rounds, startups, Series A]

- id: ipos
  name: Stock market listings
  parent: business
  description: A company goes public and sells shares in an initial public offering.
  aliases: [IPO, going public, flotation, SPACs]

- id: executive-moves
  name: Executive moves
  parent: business
  description: A company appoints a new chief executive or director, or one steps down.
  aliases: [appointments, people moves, new CEO, board changes]

- id: restructuring-layoffs
  name: Restructuring and layoffs
  parent: business
  description: Job cuts, site closures, insolvency and bankruptcy.
  aliases: [layoffs, redundancies, bankruptcy, insolvency]

- id: small-business
  name: Small business
  parent: business
  description: Starting and running a small firm, a franchise or a freelance business.
  aliases: [SMEs, SMBs, entrepreneurship, franchising]

- id: education-sector
  name: Education sector
  parent: business
  description: Schools and universities, their students, teachers, fees and funding.
  aliases: [education, higher education, universities, schools]

- id: travel-events
  name: Travel and events
  description: Travel, hospitality and live events.
  aliases: [travel, hospitality]

- id: hotels
  name: Hotels
  parent: travel-events
  description: Hotel openings, occupancy, room rates and short-term rentals.
  aliases: [hotel industry, lodging, resorts, accommodation]

- id: tourism
  name: Tourism
  parent: travel-events
  description: Destinations, visitor numbers, tour operators, cruises and holiday bookings.
  aliases: [leisure travel, destinations, cruises, travel agents]

- id: business-travel
  name: Business travel
  parent: travel-events
  description: Corporate travel programmes, booking tools and expenses.
  aliases: [corporate travel, travel management, travel and expense, business trips]

- id: conferences-exhibitions
  name: Conferences and exhibitions
  parent: travel-events
  description: 'Organising trade shows and meetings: venues, exhibitors, attendees and event
    technology.'
  aliases: [trade shows, events industry, MICE, event technology]

- id: sports-business
  name: Sports business
  parent: travel-events
  description: Clubs, leagues, stadiums, sponsorship and broadcast rights.
  aliases: [sports industry, sports sponsorship, sports rights, stadiums]
