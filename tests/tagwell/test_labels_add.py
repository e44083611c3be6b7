"""Labels add to what a task knew: mapping tables, unfamiliar texts, languages and conversations."""

import csv
import json

import pytest

from tagwell.config.home import Home
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_models.classifiers.trained import cascade, prior_shortcut
from tagwell_models.classifiers.trained.prior import Prior
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers import fit_ensemble
from tagwell_trainers.evaluation import calibration
from tests.stack import json_lines
from tests.tagwell.test_train import ROWS, labels, predict
from tests.trainers import tiny

pytestmark = pytest.mark.models

TABLE = {
    "legal": "Justiziar; Syndikus; Abogada interna; Juriste d'entreprise; Legal Eagle; Prawnik",
    "finance": "Kämmerer; Tesorero; Trésorière; Money Person; Finanzvorstand; Skarbnik",
}
OTHER_TITLES = [
    *("Senior Backend Engineer", "Staff Nurse, ICU", "Talent Acquisition Partner"),
    *("Head of Brand Marketing", "Warehouse Supervisor", "Account Executive EMEA"),
    *("Maths Teacher", "UX Designer II", "Data Scientist, Risk", "IT Helpdesk Technician"),
    *("Softwareentwicklerin", "Directora de Recursos Humanos", "営業部長"),
]
SPAM = [
    f"{offer}, {urging}"
    for offer in ("claim your cash prize refund", "win your money back at our casino")
    for urging in ("click here", "click now", "act today", "visit our site", "last chance")
]
SIZES = "- {id: s, name: Small}\n- {id: m, name: Medium}\n- {id: l, name: Large}\n"


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def answers(tags):
    return [(tag["decision"], tag["labels"], tag["calibrated"]) for tag in tags]


@pytest.mark.parametrize("size", [1, 12])
def test_a_mapping_table_gives_its_values_and_changes_nothing_else(run, tmp_path, size):
    rows = [(text, label) for label, texts in TABLE.items() for text in texts.split("; ")][:size]
    table = write_table(tmp_path / "map.csv", ("As typed", "Our function"), rows)
    before = predict(run, "job_title", *OTHER_TITLES)

    summary = json.loads(run("train", "job_title", table).stdout)

    assert (summary["promoted"], summary["calibrated"]) == (True, False)
    assert labels(predict(run, "job_title", *dict(rows))) == [[label] for _, label in rows]
    assert sum(map(bool, labels(before))) > len(before) / 2
    assert answers(predict(run, "job_title", *OTHER_TITLES)) == answers(before)


def test_a_mapping_table_takes_no_answer_from_titles_that_only_share_its_words(run):
    table = {
        "retail": "Store Manager; Shop Assistant; Floor Supervisor; Shop Floor Assistant",
        "sales": "Responsable des ventes; Responsable commercial; Sales Rockstar; Vertriebsleiter",
        "operations": "Head of Ops; Ops Manager; Senior Operations Lead; Office Manager",
        "accounting": "Responsable comptable; Bean Counter; Buchhalterin; Accounts Assistant",
    }
    rows = [{"text": x, "label": label} for label in table for x in table[label].split("; ")]
    titles = ["Responsable achats", "Shop Floor Manager", "Retail Pharmacy Assistant"]
    before = labels(predict(run, "job_title", *titles))

    assert json.loads(run("train", "job_title", rows).stdout)["parts"]

    assert all(before)
    assert labels(predict(run, "job_title", *titles)) == before


def test_a_mapping_table_is_sent_in_its_owners_column_names(run, tmp_path):
    rows = [("legal", "Legal Eagle", "legal"), ("finance", "Money Person", "finance")]
    table = write_table(tmp_path / "map.csv", ("Code", "As typed", "Our function"), rows)

    run("send", "labels", table, "--task", "job_title")

    sent = json_lines(run("tail", "labels").stdout)
    assert [(x["task"], x["text"], x["labels"]) for x in sent] == [
        ("job_title", "Legal Eagle", ["legal"]),
        ("job_title", "Money Person", ["finance"]),
    ]


@pytest.fixture
def trained(run, tmp_path):
    write_taxonomy(tmp_path / "asks.yaml", tiny.TAXONOMY)
    rows = [{"text": x.text, "label": x.labels[0]} for x in tiny.examples(each=40)]
    return run("train", "asks", rows, "--taxonomy", tmp_path / "asks.yaml")


def test_a_trained_task_knows_what_it_does_not_know_and_reads_all_that_its_prior_does(run, trained):
    off_topic = ["Where is my passport?", "any news on the election today", "The comet returns"]
    chat = (
        "Agent: Welcome! We help with refunds, invoices, bills and receipts.\n"
        "Customer: any news on the garage\nAgent: Is that about a refund or a reimbursement?"
    )
    german = "Wo kann ich am Montag mein Auto parken? Gibt es dort einen Parkplatz?"

    *unknown, turns, foreign = predict(run, "asks", *off_topic, chat, german)

    assert "95% interval" in trained.stderr
    assert "accepted" not in {tag["decision"] for tag in unknown}
    assert (labels([turns]), turns["calibrated"]) == ([["parking"]], True)
    assert (foreign["candidates"][0]["id"], foreign["calibrated"]) == ("parking", False)


def test_rows_with_no_label_teach_a_single_label_task_to_abstain_on_their_like(
    run, home, trained, tmp_path
):
    like_spam = ["claim a cash prize refund now, click this link", "win money back at the casino"]
    before = predict(run, "asks", *like_spam)
    table = write_table(tmp_path / "spam.csv", ("text", "label"), [(x, "[]") for x in SPAM])

    added = run("train", "asks", table, "--add")

    assert json.loads(added.stdout)["promoted"]
    assert any(labels(before))
    found = labels(predict(run, "asks", *SPAM, *like_spam, "when do i get my refund"))
    assert found == [[]] * (len(SPAM) + len(like_spam)) + [["refund"]]
    stored = json.loads((Home.open(home).training_folder("asks") / "gate.json").read_text())
    assert [] in [example["labels"] for example in stored["examples"]]
    assert "false_accepts0\n" in run("eval", "asks", table).stdout.replace(" ", "")


def test_a_file_of_only_off_topic_rows_is_learnt_and_outlasts_an_edit(run, home, tmp_path):
    write_taxonomy(tmp_path / "asks.yaml", tiny.TAXONOMY)
    rows = [{"text": text, "labels": []} for text in SPAM]
    run("train", "asks", rows, "--taxonomy", tmp_path / "asks.yaml")
    more = (home / "taxonomies/asks.yaml").read_text() + "- {id: wifi, name: Wireless internet}\n"
    (tmp_path / "more.yaml").write_text(more)

    run("taxonomy", "import", tmp_path / "more.yaml", "--task", "asks")

    texts = ["win your money back at a casino", "i want my money back"]
    assert labels(predict(run, "asks", *texts)) == [[], ["refund"]]


def test_scarce_labels_are_counted_with_the_examples_that_are_kept(run):
    run("train", "asks", [*ROWS[::3], {"text": "is there any wifi", "label": "wifi"}])

    added = run("train", "asks", [{"text": "any soup left", "label": "food"}], "--add")

    assert "no parent to go to: 1.\n  from earlier runs: wifi\n" in added.stderr


def test_a_small_table_is_refused_by_a_trained_task_unless_it_is_added(run, trained):
    table = [{"text": "PX-7", "label": "parking"}]

    refused = run("train", "asks", table)
    added = run("train", "asks", table, "--add")

    assert (json.loads(refused.stdout)["promoted"], "--add" in refused.stderr) == (False, True)
    assert json.loads(added.stdout)["promoted"]
    assert labels(predict(run, "asks", "PX-7", "what about my lunch")) == [["parking"], ["food"]]


def test_a_label_that_is_added_to_a_trained_task_is_given_at_once(run, home, trained, tmp_path):
    wifi = "- {id: wifi, name: Wireless internet, aliases: [wifi password, wifi network]}\n"
    (tmp_path / "more.yaml").write_text((home / "taxonomies/asks.yaml").read_text() + wifi)

    run("taxonomy", "import", tmp_path / "more.yaml", "--task", "asks")

    tags = predict(run, "asks", "What is the password of the wifi?", "what about my lunch")
    assert labels(tags) == [["wifi"], ["food"]]


def test_a_well_trained_task_asks_its_prior_only_about_texts_that_need_it(run, home, monkeypatch):
    monkeypatch.setattr(fit_ensemble, "MIN_EXAMPLES_TO_SKIP_PRIOR", 100)
    monkeypatch.setattr(calibration, "MIN_LOSS_REDUCTION", 10)
    monkeypatch.setattr(prior_shortcut, "MAX_UNTAUGHT_SHARE", 0.2)
    labels_file = home.parent / "asks.yaml"
    write_taxonomy(
        labels_file, Taxonomy([*tiny.TAXONOMY, Label("breakfast", "Breakfast for my team")])
    )
    run("train", "asks", ROWS, "--taxonomy", labels_file)
    asked = []
    probabilities = Prior.probabilities
    monkeypatch.setattr(Prior, "probabilities", lambda x, y: asked.extend(y) or probabilities(x, y))
    texts = ["any news on the garage today then", "The comet returns", "a breakfast for my team"]

    tags = predict(run, "asks", *texts)

    assert asked == texts[1:]
    assert labels(tags)[:2] == [["parking"], []]


def test_numbers_are_read_when_the_examples_are_numbers(run):
    codes = {"software": 5132, "farming": 1119, "banking": 7220}
    rows = [{"text": f"{y}{i:02}", "label": x} for x, y in codes.items() for i in range(10, 50)]

    run("train", "naics", rows)

    assert labels(predict(run, "naics", "513277", "111903", "asdf")) == [
        ["software"],
        ["farming"],
        [],
    ]


def test_every_value_of_a_multi_select_gets_its_label(run, tmp_path):
    (tmp_path / "sizes.yaml").write_text(SIZES)
    rows = [{"text": "Petite", "label": "s"}, {"text": "XXL", "label": "l"}]

    run("train", "sizes", rows, "--taxonomy", tmp_path / "sizes.yaml", "--multi-label")

    [found] = labels(predict(run, "sizes", "XXL; Medium; Petite"))
    assert sorted(found) == ["l", "m", "s"]


def test_a_label_is_the_same_with_and_without_a_point(run, home):
    number = {label: i for i, label in enumerate(tiny.SUBJECTS)}
    rows = [x | {"label": f"{number[x['label']]}{'.0' * (i % 2)}"} for i, x in enumerate(ROWS[::5])]

    run("train", "asks", rows)

    assert [label.id for label in Home.open(home).taxonomy("asks")] == ["0", "1", "2", "3"]


def test_a_slow_base_model_reads_only_the_texts_that_the_others_doubt(run, monkeypatch):
    monkeypatch.setattr(fit_ensemble, "SLOW_TO_SERVE", ["words"])
    monkeypatch.setattr(fit_ensemble, "choose_margin", lambda *_: 0.9)
    run("train", "asks", ROWS)
    read = []
    load = cascade.load_scorer

    def watched(folder, *arguments):
        scorer = load(folder, *arguments)
        if folder.name == "words":
            features = scorer.features
            scorer.features = lambda texts: read.extend(texts) or features(texts)
        return scorer

    monkeypatch.setattr(cascade, "load_scorer", watched)
    texts = ["i need the lunch now", "refund or invoice", "where is the garage please"]

    together = predict(run, "asks", *texts)

    assert read == ["refund or invoice"]
    assert together == [predict(run, "asks", text)[0] for text in texts]
