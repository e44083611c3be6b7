# Short articles for the demo's history, by vertical and subject. All that they report is invented.
fintech:
  payments:
    Kartenzahlungen werden günstiger: Der Zahlungsdienstleister Quillon Pay senkt in Deutschland die Gebühren für Zahlungen mit Kreditkarte und digitaler Geldbörse.
    Le paiement sans contact dépasse les espèces: En France, les commerçants encaissent plus de paiements par carte et portefeuille mobile qu'en espèces, selon Quillon Pay.
    Los pagos con el móvil se duplican en España: Los comercios de Madrid aceptan ya más pagos con monedero digital que con tarjeta, y piden comisiones más bajas.
    Merchants push back on card fees: Retailers want lower card processing fees, and are steering shoppers to wallets and account-to-account payments at the checkout.
  fraud:
    Banken stoppen Betrug mit gefälschten Rechnungen: Tessaly Risk meldet mehr Zahlungsbetrug. Banken prüfen nun jede Überweisung auf Betrugsmuster, bevor das Geld fließt.
    La fraude à la carte bancaire recule: Brindlemark Bank bloque les transactions suspectes en temps réel, et ses pertes dues à la fraude ont baissé d'un tiers.
    Bancos reforçam a luta contra golpes: As fraudes com transferências cresceram no Brasil, e os bancos passaram a bloquear contas usadas por golpistas.
    Banks share data to catch money mules: Six banks will pool fraud signals through Tessaly Risk, so that scam payments are stopped before the victim's money is moved on.
  # The starter taxonomy has no such topic, so discovery proposes one.
  coins:
    Rare coins draw new collectors: Numismatists say that young collectors are after rare coins in mint condition.
    Roman coins surface in a field: Collectors and numismatists admired the hoard of rare silver coins.
    Collectors prize coins with mint errors: A rare coin that the mint struck twice delights numismatists and collectors.
    How collectors grade old coins: Numismatists judge a rare coin by its wear, its lustre and its mint mark.
    Medieval coins excite collectors: Numismatists traced the rare silver coins to a forgotten mint.
    Coin collectors meet to swap: Numismatists brought albums of rare coins from every mint to show other collectors.
    Collectors should not polish coins: Numismatists warn that cleaning a rare coin strips the patina that collectors love.
    A mint strikes coins for collectors: Numismatists expect the commemorative silver coins to become rare.
energy:
  storage:
    Großbatterie stabilisiert das Netz bei Hamburg: Voltmere Storage nimmt einen Batteriespeicher mit 200 Megawattstunden in Betrieb, der Strom für die Abendspitze speichert.
    Le stockage par batteries attire les investisseurs: Le prix des cellules baisse, et Voltmere Storage prévoit trois sites de stockage d'électricité en France.
    Nuove batterie di accumulo in Sicilia: Un impianto di accumulo a batterie conserverà l'energia per otto ore e la restituirà alla rete la sera.
    Battery storage revenues recover: Owners of grid batteries earned more this quarter, as longer storage durations let them charge at noon and discharge at the evening peak.
  wind:
    Nieuw windpark op de Noordzee levert stroom: Skerrivane Wind heeft de laatste van zestig windturbines geplaatst. Het windpark op zee ligt voor de kust van Rotterdam.
    La energía eólica crece en Galicia: Skerrivane Wind instalará cuarenta turbinas de viento en un nuevo parque de energía eólica frente a la costa.
    Mehr Windräder an Land genehmigt: Die Behörden haben so viele Windkraftanlagen genehmigt wie nie zuvor. Die Hersteller von Turbinen stellen wieder ein.
    Turbine makers standardise their blades: Offshore wind developers such as Skerrivane Wind want fewer turbine models, to cut the cost of building wind farms.
healthcare:
  ransomware:
    Ransomware legt Klinik lahm: Erpresser haben mit Schadsoftware die Server einer Klinik verschlüsselt und fordern Lösegeld. Die Sicherungen blieben unversehrt.
    Un rançongiciel frappe un laboratoire: Des pirates ont chiffré les fichiers de Lumetrix Diagnostics avec un logiciel malveillant et exigent une rançon.
    How to recover from ransomware without paying: Offline backups and a rehearsed plan let victims restore encrypted systems and ignore the gang's ransom demand.
    Ransomware gangs turn to suppliers: Criminals now plant malware at small software vendors, then encrypt their customers' networks and extort each of them.
    Phishing still opens the door to ransomware: Most ransomware attacks start with one attachment that installs malware, weeks before the files are encrypted.
  trials:
    Un ensayo clínico recluta a mil pacientes: Corvessa Therapeutics inicia en España un ensayo clínico de fase 3, aleatorizado y controlado con placebo.
    Klinische Studien finden schneller Teilnehmer: Dezentrale klinische Studien erlauben Probanden die Teilnahme von zu Hause. Die Rekrutierung dauert nur halb so lang.
    Trial sponsors simplify their protocols: Corvessa Therapeutics cut the visits in its clinical trials by a third, and fewer enrolled patients dropped out.
logistics:
  ports:
    Le port d'Anvers automatise ses quais: Portavelle Terminals installe des portiques télécommandés pour décharger plus vite les conteneurs dans son terminal portuaire.
    Stau im Seehafen löst sich auf: Die Containerterminals im Hafen entladen Schiffe wieder pünktlich. Frachter von Halvergate Lines warten nicht mehr auf Liegeplätze am Kai.
    El puerto de Valencia amplía su terminal: La autoridad portuaria construirá un muelle de aguas profundas con grúas para los mayores buques portacontenedores.
  warehouses:
    Robots nemen het orderpicken over: In het magazijn van Drayhollow Freight brengen robots de stellingen naar de medewerkers. Het distributiecentrum verwerkt twee keer zoveel orders.
    I magazzini crescono in altezza: A Milano i nuovi centri di distribuzione usano scaffalature automatiche per stoccare più pallet nello stesso magazzino.
    Warehouse space is scarce near cities: Drayhollow Freight is adding mezzanines and automated storage to its fulfilment centres instead of leasing new warehouses.
  # Nor has it this one.
  museums:
    Museums share crates for touring exhibitions: Museum curators will reuse the crates in which paintings and sculptures travel between galleries.
    A museum moves its whole collection: Conservators packed the museum's paintings and antiquities while its galleries are restored.
    Museums lend fewer fragile paintings: Curators say that old paintings suffer on loan, so museums show more of their own collection.
    Museum stores open to visitors: The museum lets visitors see the paintings and artefacts that its curators have no gallery for.
    Curators follow museum loans by video: Museums once sent a curator with each painting on loan. Most now watch the gallery hang it remotely.
    Museums return looted sculptures: Three museums will send back bronze sculptures, after curators traced how they entered the collection.
    Museum conservators restore an altarpiece: The painting returns to the museum's gallery after conservators removed two centuries of varnish.
    Small museums pool their collections: Curators of twelve museums will catalogue their paintings and artefacts as one collection.
    A museum rehangs its portrait gallery: Curators brought forgotten paintings out of the museum's collection and hung them beside its masterpieces.
    Museums relax rules on gallery humidity: Conservators find that most paintings in a museum collection tolerate more change than curators feared.
    Museum acquires a lost still life: The painting joins the museum's collection, and its curators will show it in the old masters gallery.
    Museums scan their sculptures: Curators are recording each sculpture and artefact in the museum's collection before it goes on loan.
