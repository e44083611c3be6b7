"""Fixed texts on which an export is checked, and an encoder's scale of cosines is measured."""

RELATED_PAIRS = (
    ("Shipping", "The port opened a berth for the largest container vessels."),
    ("Dentistry", "She had two teeth filled and a crown fitted."),
    ("Central banks", "Interest rates were raised again to bring inflation down."),
    ("Football", "The striker scored twice before the goalkeeper was sent off."),
    ("Renewable energy", "Wind and solar farms supplied half of the grid last month."),
    ("Baking", "Knead the dough, let it rise, and put the loaf in a hot oven."),
    ("Computer security", "Attackers stole passwords through an unpatched server."),
    ("Classical music", "The orchestra played a symphony and a violin concerto."),
    ("Farming", "A wet spring delayed the sowing of wheat and barley."),
    ("Criminal law", "The jury found him guilty, and the judge passed sentence."),
    ("Astronomy", "The telescope found a planet that orbits a distant star."),
    ("Recruitment", "We interview candidates and fill vacancies for employers."),
    ("Fashion", "Wide trousers and wool coats filled the autumn catwalks."),
    ("Schools", "Teachers say that pupils sit too many exams."),
    ("Air travel", "The flight was delayed, and passengers waited at the gate."),
    ("Housing", "Rents for flats keep rising as few new homes are built."),
)
"""A subject and a sentence about it. The subject of one pair is unrelated to the other pairs."""

SHORT_TEXT = "Maria Lopez of Acme flew to Berlin."
LONG_TEXT = " ".join([SHORT_TEXT, *(sentence for _, sentence in RELATED_PAIRS)])
"""It is longer than the 128 tokens that local attention sees."""
