"""Short made-up articles on subjects that have little in common."""

import random
from itertools import product

SUBJECTS = {
    "solar": (
        ["Solar panels", "Rooftop solar", "Photovoltaic farms", "Solar inverters", "Solar cells"],
        [
            "feed power to the grid",
            "generate cheap electricity",
            "charge batteries",
            "cut energy bills",
        ],
    ),
    "football": (
        [
            "The football striker",
            "Our goalkeeper",
            "The midfielder",
            "A football captain",
            "The winger",
        ],
        [
            "scored a goal",
            "won the league match",
            "missed a penalty kick",
            "lifted the football cup",
        ],
    ),
    "baking": (
        ["Sourdough bread", "A chocolate cake", "Puff pastry", "Rye dough", "A baked loaf"],
        [
            "bakes in a hot oven",
            "needs flour and butter",
            "rises with yeast",
            "follows a baking recipe",
        ],
    ),
    "malware": (
        ["Ransomware", "A phishing hacker", "New malware", "A botnet", "A computer virus"],
        [
            "encrypted the servers",
            "stole passwords",
            "breached the firewall",
            "infected the network",
        ],
    ),
    "flights": (
        ["The airline", "A budget airline", "The airport", "An air carrier", "The jet operator"],
        [
            "cancelled flights",
            "ordered new aircraft",
            "rebooked air passengers",
            "hired more pilots",
        ],
    ),
}
ENDINGS = ["today", "again", "this week"]


def articles(*subjects, each=30, skip=0):
    """Rows whose id starts with the subject."""
    rows = []
    for subject in subjects:
        texts = [" ".join(parts) + "." for parts in product(*SUBJECTS[subject], ENDINGS)]
        random.Random(0).shuffle(texts)
        rows += [{"id": f"{subject}-{i}", "text": texts[i]} for i in range(skip, skip + each)]
    return rows
