# The publishers, companies, people and events in these articles are invented.
- name: Ledgerline
  host: ledgerline.example
  vertical: fintech
  articles:
  - title: Quillon Pay brings instant bank payments to the checkout
    paragraphs:
    - >-
      Quillon Pay has added instant account-to-account payments to its online checkout, giving
      merchants a cheaper alternative to cards. Shoppers approve each payment in their banking
      app, and the money reaches the merchant within ten seconds. The London company charges
      a flat fee for each transaction instead of a share of the basket.
    - >-
      "Card fees are the third largest cost for many of our merchants," said chief executive
      Imogen Tarrant. In a pilot with 200 online shops, one shopper in six chose the new option
      over a card or digital wallet. Refunds travel back the same way and arrive on the same
      day.
    - >-
      The payment service opens in Germany and Spain in the spring. Quillon also plans contactless
      terminals for merchants that sell both online and in person.
  - title: Brindlemark Bank passes one million accounts as deposits double
    paragraphs:
    - >-
      Brindlemark Bank has opened its millionth current account, five years after it received
      a banking licence. Customer deposits at the digital bank doubled over the past year,
      helped by a savings account that pays interest daily. Most new customers came from high
      street banks that had closed their local branch.
    - >-
      The Manchester bank has just finished moving to a new core banking system. Operations
      chief Devan Okoro said that opening a business account now takes eleven minutes rather
      than three days, and that customers noticed no interruption during the move.
    - >-
      Brindlemark has no branches, but will let customers pay in cash at local shops from
      June. Analysts say that its next test is to persuade account holders to make it their
      main bank and have their salaries paid in.
  - title: Scam losses climb as fraudsters turn to cloned voices
    paragraphs:
    - >-
      Losses from payment scams rose by a third last year, according to a study by Tessaly
      Risk. Fraudsters increasingly clone the voice of a manager or relative to talk victims
      into sending money, then move it through mule accounts within minutes. Account takeover
      and stolen card fraud also grew.
    - >-
      "The customer passes every check, because it really is the customer," said Annika Voss,
      who leads fraud research at the Berlin firm. Detection therefore depends on spotting
      unusual behaviour, such as a first transfer to a new payee during a long phone call.
    - >-
      Brindlemark Bank, which took part in the study, said that holding suspicious transfers
      for an hour had cut its fraud losses by a fifth. It now shares details of suspected
      scam accounts with other lenders every day.
  - title: Orvanto Credit raises $40 million in Series B round
    paragraphs:
    - >-
      Orvanto Credit has raised $40 million in a Series B funding round led by Marrowgate
      Ventures. Existing investors also took part. The round values the Chicago startup at
      $310 million and brings its total venture funding to $62 million since it was founded
      four years ago.
    - >-
      Orvanto makes loans to small shops, using their daily card takings in place of a traditional
      credit score. Borrowers repay a fixed share of their sales. Co-founder Mateo Lindqvist
      said that the money would pay for sixty new staff and a buy now, pay later product for
      trade customers.
    - >-
      Priya Halloran, a partner at Marrowgate, joins the board. She said that investors had
      grown wary of lending startups, but that the company's default rate had stayed low through
      two difficult years.
  - title: Kelbrook Mutual pays flood claims within two days
    paragraphs:
    - >-
      Kelbrook Mutual has launched a flood insurance policy that pays out automatically when
      water at the insured property reaches an agreed depth. A sensor on the wall reports
      the level, so the insurer can settle a claim within two days and without a visit from
      a loss adjuster.
    - >-
      The cover is aimed at businesses in the United Kingdom whose premiums have soared or
      that underwriters have turned away. Policyholders choose the trigger depth and the sum
      insured, and buy through their usual insurance broker.
    - >-
      Chief underwriting officer Fenella Rourke said that reinsurers had backed the product
      because the largest possible loss is known in advance. Brokers welcomed the speed but
      warned that a policyholder whose flood stops just short of the trigger receives nothing,
      and should keep conventional cover too.
  - title: Quillon Pay agrees to buy Tessaly Risk
    paragraphs:
    - >-
      Quillon Pay Ltd has agreed to acquire Tessaly Risk GmbH for 180 million euros in cash
      and shares. The takeover is the buyer's largest deal so far and follows a three-month
      auction in which two private equity firms also made bids. Both boards have approved
      the acquisition.
    - >-
      Tessaly's shareholders will own about a tenth of the merged company. Its 140 employees
      will stay in Berlin, and the brand will be kept for at least two years. The deal is
      expected to close in the third quarter, subject to approval by regulators.
    - >-
      "We were already their biggest customer, so we know what we are buying," said Imogen
      Tarrant, who will lead the combined group. Advisers expect more mergers in the sector
      as smaller firms struggle to raise money.
- name: Gridwatcher
  host: gridwatcher.example
  vertical: energy
  articles:
  - title: Skerrivane Wind installs first turbine at North Sea project
    paragraphs:
    - >-
      Skerrivane Wind has installed the first of 64 turbines at its offshore wind farm in
      the North Sea, 70 kilometres off the coast of Denmark. Each turbine is rated at 15 megawatts
      and has blades longer than a football pitch. The finished wind farm will supply about
      a million homes.
    - >-
      Storms delayed work on the foundations by six weeks, but project director Soren Aldermann
      said that a second installation vessel would make up the time. The export cable was
      laid in the autumn and first power is due in May.
    - >-
      The developer is also testing floating wind turbines for deeper water. It says that
      rising prices for towers and blades have made new offshore wind projects harder to finance,
      and has called for longer contracts in the next auction.
  - title: Solandra Fields switches on its largest solar park
    paragraphs:
    - >-
      Solandra Fields has started generating at a 420 megawatt solar park south of Madrid,
      its largest in Spain. The site has 700,000 photovoltaic panels mounted on trackers that
      follow the sun. The modules collect light on both sides, which raises their output by
      about eight per cent.
    - >-
      Sheep graze between the rows, and robots clean the panels at night without water. Development
      head Lucia Benavente said that falling module prices had brought the solar farm in under
      budget, although the permits took four years.
    - >-
      So much solar power now reaches the grid at midday that prices often fall to zero. Solandra
      has therefore ordered batteries from Voltmere Storage for the site, and says that every
      solar project it builds from now on will include them.
  - title: Voltmere Storage builds eight-hour battery near Manchester
    paragraphs:
    - >-
      Voltmere Storage has begun building a grid battery near Manchester that can discharge
      for eight hours, four times as long as most in Britain. The energy storage system will
      hold 1.6 gigawatt hours in lithium iron phosphate cells, packed into 320 containers
      on the site of a former coal plant.
    - >-
      The battery will charge when electricity is plentiful and discharge during the evening
      peak. Technical director Rhys Amadi said that cell prices had halved in three years,
      which makes long-duration storage pay without a subsidy.
    - >-
      Each container has its own cooling and fire suppression, and the cells are guaranteed
      for 8,000 cycles. Tarnwick Grid will connect the project next year. Voltmere is also
      trying sodium-ion batteries at a smaller storage site and will publish the results in
      the autumn.
  - title: Hydrellis wins electrolyser order for Rotterdam hydrogen plant
    paragraphs:
    - >-
      Hydrellis will supply 200 megawatts of electrolysers for a green hydrogen plant in Rotterdam.
      The plant will split water with renewable electricity to make about 60 tonnes of hydrogen
      a day, replacing hydrogen that local industry now makes from natural gas. Some will
      be turned into green ammonia.
    - >-
      The order is the company's largest and fills its electrolyser factory for eighteen months.
      Chief executive Marit Verhagen said that green hydrogen still costs three times as much
      as the fossil kind, and that buyers sign only when a subsidy covers part of the gap.
    - >-
      A hydrogen pipeline to Germany is planned for the end of the decade. Until then, the
      output will go to customers near the plant and to a filling station for fuel cell trucks.
  - title: Tarnwick Grid to clear queue for network connections
    paragraphs:
    - >-
      Tarnwick Grid will spend 2 billion pounds on substations and power lines to shorten
      the wait for a connection to its electricity network. Some factories and housing schemes
      have been told to wait nine years, because transformers in their area already run at
      full capacity on winter evenings.
    - >-
      The network operator will rebuild 40 substations and replace 900 kilometres of overhead
      line. Sensors and smart meters will show where the grid has room to spare, and customers
      that accept occasional limits on their supply can connect sooner.
    - >-
      "The distribution grid was designed for power that flows one way," said planning director
      Helen Marchbanks. She added that the work should also reduce outages during storms.
      Projects that have held a place in the queue without making progress will lose it.
  - title: Dunmarrow Petroleum profit falls on lower crude prices
    paragraphs:
    - >-
      Dunmarrow Petroleum reported a 22 per cent fall in quarterly profit as lower crude oil
      prices outweighed record production. Net income was $410 million on revenue of $3.1
      billion, slightly below analysts' forecasts. The company kept its dividend unchanged
      and trimmed its outlook for the full year.
    - >-
      Output rose to 290,000 barrels a day after two new wells came on stream in the North
      Sea. Earnings from natural gas held up better, thanks to long-term contracts for LNG
      cargoes, while refining margins narrowed.
    - >-
      Finance chief Walter Osei said that Dunmarrow would release one drilling rig and delay
      exploration at two offshore oil fields until prices recover. Operating cash flow still
      covered capital spending in the quarter, and net debt fell for the third year in a row.
- name: Wardround
  host: wardround.example
  vertical: healthcare
  articles:
  - title: Avenlea Health cuts emergency waits with discharge lounges
    paragraphs:
    - >-
      Avenlea Health has cut the average wait in its emergency departments by 50 minutes by
      freeing hospital beds earlier in the day. Patients who are ready to go home now wait
      for medicines and transport in a staffed lounge, so that wards can admit new patients
      before noon.
    - >-
      The Boston hospital group also opened a control room that tracks every bed across its
      nine hospitals. Chief nursing officer Carla Whitlow said that fewer operations are now
      cancelled for want of a bed, and the waiting list for surgery has shrunk for six months
      running.
    - >-
      Readmissions have not risen, which doctors had feared. Avenlea will next extend weekend
      ward rounds to all its hospitals, since patients admitted on a Friday still stay a day
      longer than others.
  - title: Corvessa lung cancer drug meets goal in phase 3 trial
    paragraphs:
    - >-
      Corvessa Therapeutics said that its experimental antibody slowed advanced lung cancer
      in a phase 3 clinical trial. Patients who received the drug with chemotherapy lived
      a median of eleven months before their tumours grew, against seven months for those
      on chemotherapy and a placebo.
    - >-
      The randomised study enrolled 640 patients at 90 sites and met its primary endpoint.
      Side effects led one patient in twelve to stop treatment. Lead investigator Dr Noor
      Castellan called the results encouraging, but said that data on overall survival would
      take another year.
    - >-
      Corvessa will present the full trial results at an oncology meeting in Paris and plans
      to apply for approval in the autumn. A phase 2 study of the same antibody in bowel cancer
      has begun to enrol patients.
  - title: Pulsewick Medical unveils a smaller pacemaker
    paragraphs:
    - >-
      Pulsewick Medical has unveiled a pacemaker the size of a vitamin capsule. The implant
      is placed inside the heart through a catheter and needs no wires, which are the part
      of conventional devices that most often fails. Its battery is designed to last for fifteen
      years.
    - >-
      Surgeons in London have implanted the device in 120 patients, most of whom went home
      on the same day. Engineering director Tomas Ferreira said that the hardest task was
      designing an anchor that holds firmly yet lets the implant be retrieved years later.
    - >-
      The medical device maker will manufacture the pacemaker at its own plant and train cardiologists
      on a simulator. Pulsewick is also developing a bedside monitor that reads the implant
      wirelessly, and expects to sell the two devices together.
  - title: Virtual wards let Nimbrel Care monitor patients at home
    paragraphs:
    - >-
      Nimbrel Care is expanding its virtual ward service to 3,000 patients after a year-long
      pilot in Manchester. People with heart failure or lung disease wear a patch that sends
      their pulse, temperature and oxygen level to a remote monitoring team, and speak to
      a nurse by video each morning.
    - >-
      The telehealth company says that patients in the pilot spent four fewer nights in hospital
      on average. Those without a smartphone are lent a tablet with the health app installed.
      Medical director Dr Aisha Penhale said that older patients took to video consultations
      faster than expected.
    - >-
      Readings flow into each patient's electronic health record, so family doctors can see
      them too. Avenlea Health will be the first customer for the telemedicine service outside
      the United Kingdom.
  - title: Ostrevan Pharma adds sterile filling lines in Milan
    paragraphs:
    - >-
      Ostrevan Pharma is investing 150 million euros in two sterile filling lines at its plant
      near Milan. The lines will fill 90 million vials of injectable medicines a year, including
      antibiotics and anaesthetics that have been in short supply across Europe since last
      winter.
    - >-
      The new cleanrooms use isolators to keep operators away from open vials, as the latest
      good manufacturing practice rules demand. Site head Giulia Ravenna said that validation
      batches would start in September, with commercial production following an inspection
      early next year.
    - >-
      Ostrevan will also make two active pharmaceutical ingredients itself instead of importing
      them. About a third of the capacity is reserved for contract manufacturing on behalf
      of other drug makers, among them Corvessa Therapeutics, which needs a second site for
      its biologics.
  - title: Ransomware attack halts Lumetrix Diagnostics laboratories
    paragraphs:
    - >-
      Lumetrix Diagnostics shut down its computer systems on Monday after a ransomware gang
      encrypted servers at three laboratories. The attackers demanded a ransom in cryptocurrency
      and claim to have stolen patient records. The company said that it would not pay and
      was restoring its files from backups.
    - >-
      Investigators believe that the hackers got in with a contractor's stolen password and
      spread malware through the network for nine days before they struck. Security chief
      Owen Brathwaite said that the account had not been protected by multi-factor authentication.
    - >-
      Hospitals in Chicago sent urgent blood tests to other laboratories during the outage.
      Lumetrix has reported the data breach to the authorities and will write to everyone
      whose information was exposed. It expects to have most systems running again by the
      weekend.
- name: Quayside
  host: quayside.example
  vertical: logistics
  articles:
  - title: Halvergate Lines adds ships as container rates rise
    paragraphs:
    - >-
      Halvergate Lines is adding four container ships to its service between Singapore and
      Rotterdam after spot freight rates rose for the seventh week in a row. Shipping a forty-foot
      container from Asia to northern Europe now costs almost twice what it did in January.
    - >-
      Longer voyages have absorbed spare vessels, and the carrier says that its sailings are
      fully booked until August. Trade director Mei Lin Carrow said that shippers were booking
      ocean freight early for fear of having their cargo left on the quay.
    - >-
      Forwarders doubt that the rally will last. A record number of new vessels will join
      the world fleet next year, and container lines may have to cancel sailings to support
      rates. Halvergate has chartered its extra ships for only twelve months.
  - title: Portavelle Terminals opens deep-water berth in Antwerp
    paragraphs:
    - >-
      Portavelle Terminals has opened a deep-water berth at its container terminal in Antwerp,
      raising the site's capacity by a million boxes a year. Five quay cranes, operated remotely
      from an office on shore, can work the largest ships afloat. The port dredged the approach
      to seventeen metres.
    - >-
      Congestion kept vessels waiting at anchor for up to four days last summer. Terminal
      manager Pieter Vandael said that the berth, with a larger stacking yard and a booking
      system at the gate, should bring the wait down to hours.
    - >-
      Ships can plug into shore power while they are in port. Halvergate Lines made the first
      call on Tuesday. Portavelle expects container throughput to grow by six per cent this
      year and is bidding for a terminal concession in Hamburg.
  - title: Driver shortage pushes up haulage rates, says Drayhollow Freight
    paragraphs:
    - >-
      Road haulage rates in Germany will rise by seven per cent this year as trucking companies
      compete for a shrinking pool of drivers, according to Drayhollow Freight. The haulier
      has 60 of its 900 lorries parked for want of someone to drive them, and higher road
      tolls have added to its costs.
    - >-
      A third of its truck drivers are over 55. Fleet director Katrin Oberholt said that the
      company now pays for new recruits' licences and has redesigned long routes as relays,
      so that drivers swap trailers halfway and sleep at home.
    - >-
      Drayhollow is also using telematics to cut empty running, which accounts for a fifth
      of its mileage. Twenty electric trucks will join the fleet in Hamburg this summer for
      regional road freight.
  - title: Pickerel Yard robots double picking speed at Chicago warehouse
    paragraphs:
    - >-
      A distribution centre near Chicago has doubled the number of orders that it picks each
      hour since installing 300 mobile robots from Pickerel Yard Robotics. The robots carry
      shelves to packing stations, so warehouse workers no longer walk up to fifteen kilometres
      a shift along the aisles.
    - >-
      The racks stand closer together than before, which lets the warehouse store 40 per cent
      more stock. Founder Jonah Eversley said that the system was connected to the existing
      warehouse management software in six weeks, while order fulfilment carried on.
    - >-
      The operator rents the robots by the month and adds more for the holiday peak. Pickerel
      Yard is now testing a robotic arm that unloads pallets, and a version of its machines
      that can work in cold storage.
  - title: Zephrin Parcel bets on lockers and cargo bikes in Paris
    paragraphs:
    - >-
      Zephrin Parcel will install 1,500 parcel lockers across Paris and replace half of its
      delivery vans with cargo bikes. The courier says that the last mile makes up half the
      cost of delivering an online order, and that one home delivery in nine fails because
      nobody is in.
    - >-
      A courier can drop sixty parcels at a locker in the time that it takes to visit eight
      doors. Network director Camille Thevenot said that shoppers who choose a locker will
      pay less for delivery and can leave their returns there too.
    - >-
      The bikes will work from twelve small depots in former car parks, which are restocked
      overnight. Zephrin plans to offer same-day parcel delivery throughout the city by December,
      and to take the model to Madrid next year.
  - title: Aerolune Cargo orders freighters as air freight demand grows
    paragraphs:
    - >-
      Aerolune Cargo has ordered six freighter aircraft to meet demand for air freight out
      of Asia. The cargo airline carried 14 per cent more tonnes last year, driven by online
      orders, electronics and medicines. Air cargo rates remain high because belly capacity
      on passenger flights has grown slowly.
    - >-
      The first two freighters will fly between Singapore and Milan five times a week. Commercial
      chief Daniel Achterberg said that freight forwarders had already reserved most of the
      space under year-long agreements.
    - >-
      The carrier is also opening a chilled handling centre at its hub, where Ostrevan Pharma
      will be the first customer. Aerolune warned that changes to customs rules for low-value
      parcels could slow air cargo volumes, and has kept the right to defer the last two aircraft.
