"""`enrich --out`, with models whose label is a text's last word."""

import csv
import io
import json
import zipfile
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagwell.services import enrich
from tagwell_core.errors import TagwellError
from tests.stack import json_lines
from tests.streams.fakes import WordModels

TASKS = ["job_title", "seniority", "country", "attendee_type", "intent"]
FORMULAS = ["=1+1", "+44 20", "-2+3", "@SUM(A1)", " =A1", "\t1", "<r></r></is><f>1</f><is><r></r>"]


@pytest.fixture
def models(monkeypatch):
    words = WordModels()
    monkeypatch.setattr(enrich, "OnDemandModels", lambda home: words)
    return words


@pytest.fixture
def sheet(run, models, tmp_path):
    """Enriches a file with this content, and returns the rows written, the header first."""

    def enrich_sheet(content, *options, stream="registrations", out="out.csv", status=0):
        (tmp_path / "in").write_bytes(content.encode() if isinstance(content, str) else content)
        path = tmp_path / out
        done = run("enrich", stream, tmp_path / "in", "--out", path, *options, status=status)
        enrich_sheet.said = done.stderr
        return read(path)

    return enrich_sheet


def read(path):
    if path.suffix == ".xlsx":
        return [list(row) for row in openpyxl.load_workbook(path).active.values]
    if path.suffix == ".parquet":
        table = pq.read_table(path)
        return [table.column_names, *(list(row.values()) for row in table.to_pylist())]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def column(rows, name):
    return [row[rows[0].index(name)] if row else None for row in rows[1:]]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def test_every_row_and_cell_comes_back_in_its_place(sheet, models):
    rows = [
        ["Ref", " Title ", "Note", "Note", "", "at"],
        ["007", "  Head of sales ", 'two\r\n"lines", ü', "NA", "x", "05/03/2026"],
        [],
        ["", "", "", "", "", ""],
        ["007", "  Head of sales ", "1.0", "-5", "", "never"],
        ["Ref", " Title ", "Note", "Note", "", "at"],
        ["9", "Chef", " padded", ' "quoted"', "", ""],
    ]
    out = sheet(as_csv(rows), "--map", "id=Ref", "--map", "message=")

    assert [row[:6] for row in out] == rows
    suffixes = ("", "_id", "_confidence")
    assert out[0][6:22] == [
        *(f"tagwell_{t}{s}" for t in TASKS for s in suffixes),
        "tagwell_account",
    ]
    assert column(out, "tagwell_job_title_id") == ["sales", None, "", "sales", "", "Chef"]
    assert not any(column(out, "tagwell_error"))
    assert [text for task, text in models.asked if task == "job_title"] == ["Chef", "Head of sales"]
    assert "'Title' as job_title" in sheet.said
    assert "job_title      100% answered (3 of 3 with a value)" in sheet.said
    assert "country        no column was found: name one with --map country=COLUMN" in sheet.said


def test_an_empty_column_is_told_from_a_missing_one(sheet):
    sheet("Job Title,Country\nChef,\n")

    assert "country        no row has a value" in sheet.said


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_bad_row_keeps_its_cells_and_says_why(sheet, out):
    text = 'Name,Job Title\nA,Head, sales\nB,"Chef\nC,Cook boom\nD\nE,Pilot\n'
    rows = sheet(text, out=out, status=1)

    assert [list(filter(None, row[:3])) for row in rows[1:]] == [
        line.split(",") for line in text.splitlines()[1:]
    ]
    errors = column(rows, "tagwell_error")
    assert "3 cells" in errors[0] and "not closed" in errors[1] and "blew up" in errors[2]
    assert not any(errors[3:])
    assert list(filter(None, column(rows, "tagwell_job_title_id"))) == ["Pilot"]
    assert "line 3: A quoted cell" in sheet.said


def test_no_text_becomes_a_formula_in_csv(sheet):
    rows = sheet(as_csv([["=head", "Job Title"], *([text, "x =cmd"] for text in FORMULAS)]))
    assert [row[0] for row in rows] == ["'=head", *(f"'{x}" for x in FORMULAS[:-1]), FORMULAS[-1]]
    assert set(column(rows, "tagwell_job_title_id")) == {"'=cmd"}


def test_no_text_becomes_a_formula_in_a_workbook(sheet, tmp_path):
    texts = [*FORMULAS, "#N/A", "{=1}", "007", "https://example.com/"]
    rows = sheet(as_csv([["=head", "Job Title"], *([x, "a =b"] for x in texts)]), out="out.xlsx")

    assert [row[0] for row in rows] == ["=head", *texts]
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert set(column(rows, "tagwell_job_title_confidence")) == {0.95}


def test_a_workbook_keeps_its_numbers_dates_and_unnamed_columns(sheet, tmp_path):
    at = datetime(2026, 3, 5, 9, 30)  # noqa: DTZ001
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    leads = book.create_sheet("Leads")
    rows = [["No", "Position", "Paid", "On"], [7, "Chef", True, at, "mine"], [], [1.5, "=A2"]]
    for row in [["Spring fair"], *rows]:
        leads.append(row)
    leads["A3"].number_format = "000"
    book.save(saved := io.BytesIO())

    out = sheet(saved.getvalue(), out="out.xlsx")

    assert [row[:5] for row in out] == [row + [None] * (5 - len(row)) for row in rows]
    written = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (written["A2"].number_format, written["B4"].data_type) == ("000", "s")
    assert "sheet 'Leads'" in sheet.said and "left out: 1" in sheet.said
    assert sheet(saved.getvalue())[1][:4] == ["007", "Chef", "true", "2026-03-05T09:30:00"]


def test_parquet_keeps_its_types_and_json_its_keys(sheet, tmp_path):
    given = pa.table({"n": pa.array([1, None], pa.int8()), "Job Title": ["Chef", None]})
    pq.write_table(given, saved := io.BytesIO())
    sheet(saved.getvalue(), out="out.parquet")
    written = pq.read_table(tmp_path / "out.parquet")
    assert written.select([0, 1]).equals(given)
    assert written["tagwell_job_title_confidence"].to_pylist() == [0.95, None]
    assert [row[:2] for row in sheet(saved.getvalue())[1:]] == [["1", "Chef"], ["", ""]]

    rows = sheet('{"job_title": "Chef"}\n{oops\n{"n": 1.5, "list": ["a"]}\n', status=1)
    assert [row[:3] for row in rows] == [
        ["job_title", "n", "list"], ["Chef", "", ""], ["{oops", "", ""], ["", "1.5", '["a"]']
    ]  # fmt: skip


def test_a_second_run_replaces_the_columns_of_the_first(sheet, tmp_path):
    first = sheet("Job Title,Company\nChef,Acme\n")
    assert sheet((tmp_path / "out.csv").read_bytes()) == first
    assert sheet("Job Title,Company\n") == first[:1]


def test_the_columns_are_those_of_the_events_with_their_corrections(sheet, run, tmp_path):
    turns = json.dumps([{"role": "user", "text": "Stand prices"}])
    table = as_csv(
        [
            ["id", "Title", "Company", "Email", "Message", "turns"],
            ["1", "Chief  vibes", "Acme", "", "Hello there", ""],
            ["2", "Chef", "jo@bolt.example", "", "", turns],
            ["3", "Chef", "", "al@gmail.com", " ", ""],
        ]
    )
    text = {"task": "job_title", "text": "chief vibes", "label": "a"}
    run("enrich", "labels", [text, {"task": "seniority", "key": "3", "label": "b"}])

    rows = sheet(table)

    events = json_lines(run("enrich", "registrations", tmp_path / "in").stdout)
    for task in TASKS:
        labels = [event["tags"].get(task, {}).get("labels") for event in events]
        assert column(rows, f"tagwell_{task}_id") == [x[0]["id"] if x else "" for x in labels]
    assert column(rows, "tagwell_job_title") == ["Alpha", "A label", "A label"]
    assert column(rows, "tagwell_seniority_id") == ["vibes", "Chef", "b"]
    assert column(rows, "tagwell_intent_id") == ["there", "prices", ""]
    assert column(rows, "tagwell_account") == ["Acme", "bolt.example", ""]


def test_a_later_row_gives_a_colleague_their_account_and_no_person_is_stored(sheet, home):
    others = "Zebedee,,\n" * 3000
    rows = sheet(f"Title,Company,Email\n,,jo@quillon.com\n{others},Quillon,al@quillon.com\n")
    accounts = column(rows, "tagwell_account")
    assert accounts[0] == accounts[-1] == "Quillon"
    assert not any(b"Zebedee" in path.read_bytes() for path in home.glob("enrich.db*"))


def test_each_company_gets_its_own_tags_whatever_its_time_or_key(sheet):
    table = "id,Company Name,About,updated_at\n1,A,new,2026-03-25\n1,A,old,2020-03-25\n"
    rows = sheet(table + "2,B,by Zeta Corp,01/02/2026\n,C,no id,\n", stream="companies", status=1)
    assert column(rows, "tagwell_sector_id") == ["new", "old", "Corp", ""]
    assert column(rows, "tagwell_entities") == ["", "", "Zeta Corp", ""]
    assert "missing field" in column(rows, "tagwell_error")[-1]

    pages = sheet("Headline,Body\nA,about wind\n", stream="pages", out="out.parquet")
    assert column(pages, "tagwell_topics_id") == [["wind"]]


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("in.csv", "is the file that is read"),
        ("link.csv", "is the file that is read"),
        ("out.json", "must end in one of"),
        ("gone/out.csv", "no folder"),
        ("old.xlsx", "Row 3, column 2 has 40,000 characters"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(run, models, tmp_path, out, message):
    folder = tmp_path / "files"
    folder.mkdir()
    (folder / "in.csv").write_text(f"Job Title,Other\nChef,a\nCook,{'a' * 40_000}\n")
    (folder / "link.csv").symlink_to(folder / "in.csv")
    (folder / "old.xlsx").write_text("an earlier result")
    before = {path: path.read_bytes() for path in folder.iterdir()}

    with pytest.raises(TagwellError, match=message):
        run("enrich", "registrations", folder / "in.csv", "--out", folder / out)

    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_task_whose_column_is_taken_is_refused(sheet, home):
    task = "{taxonomy: taxonomies/country.yaml, stream: registrations, template: '{company}'}"
    home.mkdir(exist_ok=True)
    (home / "tagwell.yaml").write_text(f"tasks: {{account: {task}}}")
    with pytest.raises(TagwellError, match="second column tagwell_account"):
        sheet("Company\nAcme\n")


def test_a_registrant_is_matched_to_a_company_of_an_earlier_table(sheet):
    sheet("Account ID,Account Name,Website\n9,Quillon Labs,quillon.com\n", stream="companies")
    rows = sheet("Company,Email\nQUILLON LABS Ltd,\n,jo@quillon.com\nOther,\n")
    assert column(rows, "tagwell_account") == ["Quillon Labs", "Quillon Labs", "Other"]
    assert column(rows, "tagwell_account_company") == ["9", "9", ""]


def test_interactions_get_the_topics_of_their_content(sheet):
    table = "Activity,Email,Session Name,at,Analytics consent\n"
    table += "session,jo@quillon.com,On wind,05/03/2026,\nsession,al@quillon.com,On sun,,no\n"
    rows = sheet(table + "session,cy@quillon.com,On wind,,yes\n", stream="interactions")
    assert column(rows, "tagwell_topics_id") == ["wind", "sun", "wind"]
