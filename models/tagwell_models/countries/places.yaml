# What ISO 3166 lacks, written from general knowledge. Each value is a list separated by `|`.
# Letter case, accents, punctuation, "the", "of" and "and" don't matter to the matcher.

# The everyday name where ISO's is not, and then the aliases of the starter taxonomy.
names:
  BN: Brunei
  BQ: Caribbean Netherlands
  CD: Democratic Republic of the Congo
  CG: Republic of the Congo
  FK: Falkland Islands
  FM: Micronesia
  MF: Saint Martin
  PS: Palestine
  RU: Russia
  SH: Saint Helena
  SX: Sint Maarten
  SY: Syria
  VA: Vatican City
  VG: British Virgin Islands
  VI: US Virgin Islands
  VN: Vietnam
aliases:
  AE: UAE|Emirates
  AG: Antigua|Barbuda
  BA: Bosnia|Herzegovina|BiH
  CC: Cocos Islands|Keeling Islands
  CD: DRC|DR Congo|Congo DR|Congo-Kinshasa|RDC|RD Congo
  CF: CAR
  CG: Congo-Brazzaville|Congo Republic
  CI: Ivory Coast
  CN: PRC|PR China|Mainland China
  CV: Cape Verde
  CZ: Czech Republic
  FK: Falklands|Malvinas
  FO: Faroes|Faeroe Islands
  GB: UK|Great Britain|Britain|England|Scotland|Wales|Northern Ireland
  GS: South Georgia Island|South Sandwich Islands
  HK: Hong Kong SAR
  IE: Republic of Ireland|Eire
  KN: St Kitts|Nevis
  KP: DPRK
  KR: Republic of Korea|ROK
  KY: Caymans
  MK: Macedonia|FYROM
  MM: Burma
  MO: Macau
  NL: Holland
  PG: PNG
  PN: Pitcairn Islands
  PS: Palestinian Territories
  SA: KSA|Saudi
  SJ: Svalbard|Jan Mayen
  ST: São Tomé|Príncipe
  SZ: Swaziland
  TC: Turks and Caicos|Caicos Islands
  TL: East Timor
  TR: Turkey
  TT: Trinidad|Tobago
  US: USA|United States of America
  VA: Vatican|Holy See
  VC: St Vincent|Grenadines
  VG: BVI
  VI: USVI|United States Virgin Islands
  ZA: RSA

# Former names, and short forms in other languages that ISO's translations lack.
other_names:
  AE: ОАЭ|VAE|EAU|ZEA|BAE|Emirati Arabi|Emiratos Árabes|Emirados Árabes|الإمارات|阿联酋|アラブ首長国|아랍에미리트연합
  AU: 호주|豪州|澳洲
  BD: East Pakistan
  BF: Upper Volta
  BJ: Dahomey
  BW: Bechuanaland
  BY: РБ|Byelorussia|Belorussia|Weißrussland
  BZ: British Honduras
  CD: Zaire|Belgian Congo|Democratic Republic of Congo|Congo Democratic Republic
  CG: French Congo
  CN: КНР|VR China|Chine populaire|中国大陆|中國大陸
  CZ: Česká republika|Tschechische Republik|République tchèque|República Checa|Repubblica Ceca|Çek Cumhuriyeti
  DE: RFN|West Germany|East Germany|BRD|DDR|GDR
  DJ: French Somaliland
  DO: Dom Republic
  EH: Spanish Sahara
  ET: Abyssinia
  FR: Metropolitan France
  GB: Großbritannien|Grande-Bretagne|Gran Bretaña|Gran Bretagna|Angleterre|Inglaterra|Inghilterra|Engeland|Écosse|Escocia|Schottland|Cymru|Англия|Великобритания|イギリス|イングランド|Anglia|Szkocja|İngiltere|Grã-Bretanha|Groot-Brittannië|بريطانيا|إنجلترا|英格兰|苏格兰|잉글랜드
  GQ: Spanish Guinea
  GR: Hellas
  GW: Portuguese Guinea
  GY: British Guiana
  ID: Dutch East Indies|Netherlands East Indies|Dutch New Guinea
  IN: Bharat
  IR: Persia
  JP: Nippon|Nihon|日本国
  KG: Kirghizia
  KH: Kampuchea
  KI: Gilbert Islands
  KR: Korea South|Südkorea|Corée du Sud|Corea del Sur|Coreia do Sul|한국|韓国|韩国|남한|南韩|南韓|كوريا
  KP: Korea North|Korea DPR|DPR Korea
  LK: Ceylon
  LS: Basutoland
  MW: Nyasaland
  MY: Malaya
  MZ: Portuguese East Africa
  NA: South West Africa
  NL: Holandia|Hollanda|Holanda|Hollande|Olanda
  NZ: Aotearoa
  PG: British New Guinea|German New Guinea
  RU: Россия|Russland|Russie|Rusia|Rosja|РФ
  SA: السعودية|沙特|사우디|サウジ
  SR: Dutch Guiana|Surinam
  TH: Siam
  TR: 터키|튀르키예
  TW: Formosa|Chinese Taipei|Republic of China|ROC
  TZ: Tanganyika
  US: US of A|EEUU|EUA|США|САЩ|ΗΠΑ|アメリカ|米国|VS|ABD|Amerika|Ameryka|Amérique|أمريكا|أميركا|Stati Uniti d'America
  TV: Ellice Islands
  VU: New Hebrides
  WS: Western Samoa
  ZA: ЮАР|RPA|南ア
  ZM: Northern Rhodesia
  ZW: Southern Rhodesia|Rhodesia

# Names with several meanings, and the chance of each in a form's country field.
shared:
  America: {US: 0.92}
  Congo: {CD: 0.5, CG: 0.5}
  Georgia: {GE: 0.92, US: 0.07}
  Guiana: {GY: 0.6, GF: 0.35}
  Jerusalem: {IL: 0.8, PS: 0.2}
  Jersey: {JE: 0.95, US: 0.04}
  Korea: {KR: 0.96, KP: 0.03}
  Norfolk: {GB: 0.5, US: 0.4, NF: 0.09}
  Papua: {PG: 0.6, ID: 0.4}
  Punjab: {IN: 0.55, PK: 0.45}
  South Georgia: {GS: 0.8, US: 0.19}
  Timor: {TL: 0.7, ID: 0.3}
  Virgin Islands: {VI: 0.6, VG: 0.4}

# Territories that have a code of their own. "Hong Kong, China" is one place, not two.
territories:
  AU: CC|CX|HM|NF
  CN: HK|MO|TW
  DK: FO|GL
  FI: AX
  FR: BL|GF|GP|MF|MQ|NC|PF|PM|RE|TF|WF|YT
  GB: AI|BM|FK|GG|GI|GS|IM|IO|JE|KY|MS|PN|SH|TC|VG
  NL: AW|BQ|CW|SX
  NO: BV|SJ
  NZ: CK|NU|TK
  US: AS|GU|MP|PR|UM|VI

# Large islands and regions, under the names that English gives them.
areas:
  AT: Tyrol|Styria|Carinthia
  AU: NSW|QLD
  BE: Flanders|Wallonia
  BQ: Bonaire|Sint Eustatius|Saba
  CA: Newfoundland|Labrador|Vancouver Island
  CL: Easter Island
  CN: Tibet|Inner Mongolia|Manchuria|Xinjiang|Guangdong|Sichuan|Yunnan|Hainan|Zhejiang|Jiangsu
  DE: Bavaria|Saxony|Hesse|NRW|North Rhine-Westphalia|Thuringia
  DK: Jutland
  EC: Galápagos
  ES: Catalonia|Andalusia|Basque Country|Canary Islands|Canaries|Tenerife|Gran Canaria|Balearic Islands|Mallorca|Majorca|Menorca|Ibiza
  FR: Corsica|Brittany|Normandy|Provence|Alsace|Burgundy
  GB: England|Scotland|Wales|Northern Ireland|North Ireland|Yorkshire|Cornwall|Shetland|Orkney|Isle of Wight
  GR: Crete|Rhodes|Corfu
  ID: Java|Sumatra|Bali|Sulawesi|Celebes|Kalimantan|Lombok|Moluccas|West Papua|Irian Jaya
  IN: Andaman Islands|Nicobar Islands|Orissa|Goa
  IT: Sicily|Sardinia|Tuscany|Lombardy|Piedmont|South Tyrol
  JP: Honshu|Hokkaido|Kyushu|Shikoku|Okinawa
  KY: Grand Cayman
  MY: Sabah|Sarawak|Penang
  PF: Tahiti|Bora Bora|Society Islands|Marquesas
  PG: New Britain|New Ireland|Bougainville
  PH: Luzon|Mindanao|Visayas|Palawan
  PS: West Bank|Gaza
  PT: Madeira|Azores|Algarve
  RU: Siberia|Kamchatka|Sakhalin
  SH: Ascension Island|Tristan da Cunha
  SJ: Spitsbergen
  SO: Somaliland
  TR: Anatolia
  TZ: Zanzibar
  US: New England|Silicon Valley|Bay Area|Long Island|Carolina|Dakota
  ZA: Transvaal

# Capitals and other large cities. Those that are often another country's are left out.
cities:
  AE: Dubai|Abu Dhabi|Sharjah
  AF: Kabul
  AL: Tirana
  AM: Yerevan
  AO: Luanda
  AR: Buenos Aires|Rosario
  AT: Vienna|Wien|Graz|Linz|Salzburg|Innsbruck
  AU: Sydney|Melbourne|Brisbane|Perth|Adelaide|Canberra|Hobart|Gold Coast
  AZ: Baku
  BA: Sarajevo
  BD: Dhaka|Chittagong
  BE: Brussels|Bruxelles|Antwerp|Ghent|Leuven
  BG: Sofia|Plovdiv
  BH: Manama
  BR: São Paulo|Rio de Janeiro|Brasília|Belo Horizonte|Curitiba|Porto Alegre|Recife
  BY: Minsk
  CA: Toronto|Montreal|Vancouver|Ottawa|Calgary|Edmonton|Winnipeg|Mississauga
  CD: Kinshasa
  CG: Brazzaville
  CH: Zurich|Geneva|Genève|Basel|Bern|Lausanne|Zug
  CI: Abidjan
  CL: Santiago de Chile|Valparaíso
  CM: Douala|Yaoundé
  CN: Beijing|Peking|Shanghai|Shenzhen|Guangzhou|Chengdu|Hangzhou|Wuhan|Nanjing|Tianjin|Suzhou
  CO: Bogotá|Medellín|Cali|Barranquilla
  CU: Havana
  CY: Nicosia|Limassol
  CZ: Prague|Praha|Brno
  DE: Berlin|Munich|München|Hamburg|Frankfurt|Cologne|Köln|Stuttgart|Düsseldorf|Leipzig|Dresden|Hannover|Nuremberg|Nürnberg|Bonn|Dortmund|Essen|Karlsruhe
  DK: Copenhagen|København|Aarhus
  DO: Santo Domingo
  DZ: Algiers
  EC: Quito|Guayaquil
  EE: Tallinn
  EG: Cairo|Giza
  ES: Madrid|Barcelona|Valencia|Seville|Bilbao|Málaga|Zaragoza
  ET: Addis Ababa
  FI: Helsinki|Espoo|Tampere
  FR: Paris|Lyon|Marseille|Toulouse|Bordeaux|Lille|Nantes|Strasbourg|Grenoble|Montpellier|Cannes
  GB: London|Manchester|Birmingham|Edinburgh|Glasgow|Leeds|Liverpool|Bristol|Cardiff|Belfast|Oxford|Sheffield
  GE: Tbilisi|Batumi
  GH: Accra
  GR: Athens|Thessaloniki
  HR: Zagreb
  HU: Budapest
  ID: Jakarta|Surabaya|Bandung
  IE: Dublin|Cork|Galway
  IL: Tel Aviv|Haifa
  IN: Mumbai|Bombay|Delhi|New Delhi|Bangalore|Bengaluru|Hyderabad|Chennai|Madras|Kolkata|Calcutta|Pune|Ahmedabad|Gurgaon|Gurugram|Noida|Jaipur
  IQ: Baghdad|Erbil
  IR: Tehran
  IS: Reykjavík
  IT: Rome|Roma|Milan|Milano|Turin|Naples|Florence|Venice|Bologna|Genoa
  JO: Amman
  JP: Tokyo|Osaka|Kyoto|Yokohama|Nagoya|Fukuoka|Sapporo
  KE: Nairobi|Mombasa
  KH: Phnom Penh
  KP: Pyongyang
  KR: Seoul|Busan|Incheon
  KZ: Almaty|Astana
  LB: Beirut
  LK: Colombo
  LT: Vilnius|Kaunas
  LV: Riga
  MA: Casablanca|Rabat|Marrakesh
  MD: Chișinău
  MK: Skopje
  MM: Yangon|Rangoon
  MN: Ulaanbaatar
  MT: Valletta
  MX: Mexico City|CDMX|Guadalajara|Monterrey|Tijuana|Cancún
  MY: Kuala Lumpur
  MZ: Maputo
  NG: Lagos|Abuja
  NL: Amsterdam|Rotterdam|The Hague|Den Haag|Utrecht|Eindhoven
  NO: Oslo|Bergen|Trondheim|Stavanger
  NP: Kathmandu
  NZ: Auckland|Wellington|Christchurch
  OM: Muscat
  PE: Lima
  PH: Manila|Cebu|Makati|Quezon City
  PK: Karachi|Lahore|Islamabad
  PL: Warsaw|Warszawa|Kraków|Wrocław|Gdańsk|Poznań|Łódź
  PT: Lisbon|Lisboa|Porto
  PY: Asunción
  QA: Doha
  RO: Bucharest|Cluj-Napoca
  RS: Belgrade|Novi Sad
  RU: Moscow|St Petersburg|Novosibirsk
  RW: Kigali
  SA: Riyadh|Jeddah|Mecca|Dammam
  SD: Khartoum
  SE: Stockholm|Gothenburg|Göteborg|Malmö
  SI: Ljubljana
  SK: Bratislava
  SN: Dakar
  SY: Damascus
  TH: Bangkok|Phuket|Chiang Mai
  TN: Tunis
  TR: Istanbul|Ankara|Izmir
  TW: Taipei|Hsinchu
  TZ: Dar es Salaam
  UA: Kyiv|Kiev|Lviv|Kharkiv|Odesa
  UG: Kampala
  US: New York City|NYC|Los Angeles|San Francisco|Chicago|Houston|Dallas|Austin|Boston|Seattle|Atlanta|Miami|Denver|Phoenix|Philadelphia|San Diego|San Antonio|Las Vegas|Detroit|Minneapolis|Portland|Nashville|Orlando|Tampa|Charlotte|Baltimore|Pittsburgh|St Louis|New Orleans|Salt Lake City|Sacramento|Palo Alto|Brooklyn|Manhattan|Honolulu|Indianapolis|Cleveland|Cincinnati|Raleigh|Savannah|Jersey City
  UY: Montevideo
  UZ: Tashkent
  VE: Caracas
  VN: Hanoi|Ho Chi Minh City|Saigon|Da Nang
  ZA: Johannesburg|Cape Town|Durban|Pretoria
  ZM: Lusaka
  ZW: Harare

demonyms: {
  AE: Emirati, AF: Afghan, AL: Albanian, AM: Armenian, AO: Angolan, AR: Argentinian|Argentine,
  AT: Austrian, AU: Australian|Aussie, AZ: Azerbaijani|Azeri, BA: Bosnian, BD: Bangladeshi,
  BE: Belgian, BG: Bulgarian, BH: Bahraini, BO: Bolivian, BR: Brazilian, BY: Belarusian,
  CA: Canadian, CH: Swiss, CI: Ivorian, CL: Chilean, CM: Cameroonian, CN: Chinese, CO: Colombian,
  CR: Costa Rican, CU: Cuban, CY: Cypriot, CZ: Czech, DE: German, DK: Danish, DZ: Algerian,
  EC: Ecuadorian, EE: Estonian, EG: Egyptian, ES: Spanish, ET: Ethiopian, FI: Finnish, FJ: Fijian,
  FR: French, GB: British|English|Scottish|Welsh, GE: Georgian, GH: Ghanaian, GR: Greek,
  GT: Guatemalan, HN: Honduran, HR: Croatian, HT: Haitian, HU: Hungarian, ID: Indonesian, IE: Irish,
  IL: Israeli, IN: Indian, IQ: Iraqi, IR: Iranian, IS: Icelandic, IT: Italian, JM: Jamaican,
  JO: Jordanian, JP: Japanese, KE: Kenyan, KH: Cambodian, KP: North Korean, KR: Korean|South Korean,
  KW: Kuwaiti, KZ: Kazakh, LB: Lebanese, LK: Sri Lankan, LT: Lithuanian, LV: Latvian, LY: Libyan,
  MA: Moroccan, MD: Moldovan, MG: Malagasy, MK: Macedonian, MM: Burmese, MN: Mongolian, MT: Maltese,
  MU: Mauritian, MX: Mexican, MY: Malaysian, NA: Namibian, NG: Nigerian, NI: Nicaraguan, NL: Dutch,
  NO: Norwegian, NP: Nepali|Nepalese, NZ: New Zealander, OM: Omani, PA: Panamanian, PE: Peruvian,
  PH: Filipino|Philippine, PK: Pakistani, PL: Polish, PR: Puerto Rican, PS: Palestinian,
  PT: Portuguese, PY: Paraguayan, QA: Qatari, RO: Romanian, RS: Serbian, RU: Russian, RW: Rwandan,
  SD: Sudanese, SE: Swedish, SG: Singaporean, SI: Slovenian|Slovene, SK: Slovak, SN: Senegalese,
  SO: Somali, SV: Salvadoran, SY: Syrian, TH: Thai, TN: Tunisian, TR: Turkish, TW: Taiwanese,
  TZ: Tanzanian, UA: Ukrainian, UG: Ugandan, US: American, UY: Uruguayan, UZ: Uzbek, VE: Venezuelan,
  VN: Vietnamese, YE: Yemeni, ZA: South African, ZM: Zambian, ZW: Zimbabwean}

# Larger than a country. Beside a country they only say where it is.
regions: >-
  Africa|Americas|Asia|Europe|Europa|Oceania|Australasia|Eurasia|North America|South America
  |Central America|Latin America|North American|South American|Latin American|Southern Africa|South East Africa
  |Central Africa|Middle East|Far East|Asia Pacific|Pacific|Atlantic|Arctic|Mediterranean|Caribbean
  |West Indies|British West Indies|French West Indies|East Indies|Antilles|Scandinavia|Nordics
  |Baltics|Balkans|Iberia|Benelux|DACH|EU|European Union|EMEA|APAC|LATAM|MENA|GCC|ANZ|Sahara|Sahel
  |Amazon|Patagonia|Himalaya|Borneo|New Guinea|Indochina|Polynesia|Melanesia|British Isles
  |Channel Islands|Arabia|Caucasus|Kashmir|Kurdistan|Indian Ocean|Persian Gulf|Arabian Gulf
  |Gulf of Mexico|Gulf of Guinea|Gulf of Thailand|Gulf of Oman|Gulf of Finland|English Channel
  |Red Sea|Black Sea|North Sea|Bay of Bengal|World|Worldwide|Global|International|Earth

# Countries that have no ISO code, or that split into several.
unlisted: USSR|Soviet Union|Yugoslavia|Czechoslovakia|Netherlands Antilles|Serbia and Montenegro

junk: >-
  n/a|none|null|nil|nan|unknown|other|others|test|asdf|xx|xxx|tbd|tbc|country|select|please select
  |not applicable|not specified|remote|home|online|various|all|any|yes|no country

# Words that say which part of a place, or how sure the writer is. They never name one.
filler: >-
  north|south|east|west|northern|southern|eastern|western|northeast|northwest|southeast|southwest
  |northeastern|northwestern|southeastern|southwestern|ne|nw|se|sw|central|centre|center|upper|lower
  |mid|middle|greater|mainland|coast|island|archipelago|peninsula|republic|kingdom|fed|democratic|peoples
  |state|province|region|district|county|city|capital|area|territory|colony|national|union|sar
  |probably|prob|possibly|maybe|perhaps|near|in|from|at|on|based|live|living|i|im|am|we|are|currently
  |now|a|de|la|le|el|du|des|del|d|l|nord|sud|est|ouest|norte|sur|este|oeste
  |我|在|来自|人|在住|出身|から|です
