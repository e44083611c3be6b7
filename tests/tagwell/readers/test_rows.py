import gzip
import io
import json
import os
import random
import sys
from datetime import date, datetime

import openpyxl
import pytest

from tagwell.readers.rows import BadRow, Row, read_rows, split_list
from tagwell_core.errors import TagwellError

EXPECT = ["id", "job_title", "country"]
CLEAN = 'id,job_title,country\n007,"Chef, Küche",NA\n8,CEO,\n'
VALUES = [
    {"id": "007", "job_title": "Chef, Küche", "country": "NA"},
    {"id": "8", "job_title": "CEO"},
]
JSON_LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in VALUES)


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.csv", expect=EXPECT):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_rows(str(path), expect))

    return read


def workbook(*sheets, formats=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, number_format in formats:
        sheet[cell].number_format = number_format
    book.save(out := io.BytesIO())
    return out.getvalue()


SAVED_TABLES = {
    "clean": CLEAN,
    "semicolons": "id;job_title;country\n007;Chef, Küche;NA\n8;CEO;\n",
    "tabs": "id\tjob_title\tcountry\n007\tChef, Küche\tNA\n8\tCEO\t\n",
    "sep line": "sep=:\r\nid:job_title:country\r\n007:Chef, Küche:NA\r\n8:CEO:\r\n",
    "title rows": "Country,,\nExported 3 March, by hand\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n8", "\n\n,,\n8") + " \n,,\n",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "spelled headers": CLEAN.replace("id,job_title,country", "ID,Job Title,Country *"),
    "joined words": CLEAN.replace("job_title", "JobTitle"),
    "padding": ' id , job_title , country\n 007 , "Chef, Küche" , NA\0\n8 , CEO , \n',
    "ragged": 'id,job_title,country\n007,"Chef, Küche",NA,,\n8,CEO',
    "joined files": CLEAN.replace("\n8", "\n\ufeffid,job_title,country\n8"),
    "markdown fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("form", SAVED_TABLES)
def test_a_table_gives_the_same_rows_however_it_was_saved(read, form):
    assert [row.values for row in read(SAVED_TABLES[form])] == VALUES


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSON_LINES),
        ("a.jsonl", "\n" + JSON_LINES.replace("\n", "\r\n\r\n")),
        ("a.jsonl", JSON_LINES.replace("\n", "\r")),
        ("a.jsonl", JSON_LINES.encode("utf-8-sig")),
        ("a.jsonl", JSON_LINES.encode("utf-16")),
        ("a.jsonl", json.dumps(VALUES, indent=1)),
        ("a.JSONL.gz", gzip.compress(JSON_LINES.encode(), mtime=0)),
        ("a.json", JSON_LINES),
        ("a.json", json.dumps(VALUES)),
        ("a.json", json.dumps(VALUES, ensure_ascii=False).encode("cp1252")),
        ("a.txt", JSON_LINES),
    ],
)
def test_json_gives_the_same_rows_however_it_was_saved(read, name, content):
    assert [row.values for row in read(content, name)] == VALUES


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        JSON_LINES.encode(),
        b"broken\n" + JSON_LINES.encode(),
        gzip.compress(JSON_LINES.encode(), mtime=0),
        workbook([EXPECT, *(list(row.values()) for row in VALUES)]),
    ],
    ids=["csv", "json lines", "broken first line", "gzip", "xlsx"],
)
def test_standard_input_needs_no_file_name(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert [row.values for row in read_rows("-", EXPECT) if isinstance(row, Row)] == VALUES
    assert not sys.stdin.closed


@pytest.mark.timeout(30)
def test_a_line_on_a_pipe_is_read_before_the_pipe_ends(monkeypatch):
    out, into = os.pipe()
    with os.fdopen(out) as stdin, os.fdopen(into, "wb", buffering=0) as producer:
        monkeypatch.setattr(sys, "stdin", stdin)
        rows = read_rows("-", EXPECT)
        for number in (1, 2):
            producer.write(b'{"id": %d}\n' % number)
            assert next(rows) == Row(number, {"id": number})


def test_lines_are_those_that_an_editor_shows(read):
    assert [r.line for r in read('sep=,\nLeads\nid,country\n1,"a\nb"\n\n2,c\u2028d\n')] == [4, 7]
    assert [r.line for r in read('\n{"id": 1}\n\n{"id": 1}\n', "a.jsonl")] == [2, 4]
    assert [r.line for r in read('[\n{"id":\n1},\n{"id":\n1}]', "a.json")] == [2, 4]


def test_empty_cells_are_listed_as_blank(read):
    assert read("id,job_title,country,\n8,\n") == [Row(2, {"id": "8"}, ("job_title", "country"))]


def test_other_columns_are_kept(read):
    [row] = read("id,E-mail Address,,Note,Note\n1,a,b,c,d\n")
    assert row.values == {
        "id": "1", "e_mail_address": "a", "column_3": "b", "note": "c", "note_5": "d"
    }  # fmt: skip


def test_a_single_column_keeps_its_commas(read):
    rows = read('country\nLyon, France\n"Austin, TX"\ncountry\n')
    assert [row.values["country"] for row in rows] == ["Lyon, France", "Austin, TX", "country"]


@pytest.mark.parametrize("later", ["CTO", '"CTO"'])
def test_an_unclosed_quote_costs_only_its_own_row(read, later):
    bad, *rest = read(f'id,job_title\n1,"CEO\n2,CFO\n3,{later}\n')
    assert (bad.line, bad.raw) == (2, b'1,"CEO')
    assert "not closed" in bad.cause
    assert [row.values["job_title"] for row in rest] == ["CFO", "CTO"]


def test_a_row_with_too_many_cells_is_bad_rather_than_shifted(read):
    bad, good = read("id,job_title,country\n1,Director, Sales,UK\n2,CEO,UK\n")
    assert bad.raw == b"1,Director, Sales,UK"
    assert "4 cells" in bad.cause
    assert good.values["id"] == "2"


def test_a_cell_may_hold_megabytes_of_html(read):
    html = '<p class="a">one; two,\tthree</p>\n' * 160_000 + "<hr>"
    quoted = html.replace('"', '""')
    [row] = read(f'url,html\nhttps://example.com/,"{quoted}"\n', expect=["url", "html"])
    assert row.values["html"] == html


def test_utf_8_is_read_as_such_whatever_a_cell_declares(read):
    html = "<meta charset=koi8-r>Ã© é"
    assert read(f"html\n{html}\n", expect=["html"])[0].values == {"html": html}


def test_reading_as_windows_1252_is_announced(read, caplog):
    read(CLEAN.encode("cp1252"))
    assert "read as windows-1252" in caplog.text


def test_a_bad_json_line_keeps_its_bytes_and_spoils_no_other(read):
    bad = [b'{"id": ', b"[1]", b'{"id": "\xe9"}', b"[" * 100_000]
    rows = read(b"\n".join([*bad, '{"Id": "é ", "n": [1, null]}'.encode()]), "a.jsonl")
    assert [(type(row), row.raw) for row in rows[:-1]] == [(BadRow, raw) for raw in bad]
    assert "UTF-8" in rows[2].cause
    assert rows[-1] == Row(5, {"Id": "é ", "n": [1, None]})


def test_workbook_cells_become_the_text_that_they_show(read):
    at = datetime(2026, 3, 25, 9, 30)  # noqa: DTZ001
    cells = [7, 12.0, 0.1 + 0.2, at, date(2026, 3, 1), True, " NA "]
    data = workbook(
        [["Read me"]], [["Leads"], [], ["ID", *"abcdef"], cells], formats=[("A4", "000")]
    )
    [row] = read(data, "a.xlsx")
    assert row.line == 4
    assert list(row.values.values()) == [
        "007", "12", "0.3", "2026-03-25T09:30:00", "2026-03-01", "true", "NA"
    ]  # fmt: skip


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json"])
@pytest.mark.parametrize("content", ["", "\n \n", "\ufeff"])
def test_an_empty_file_has_no_rows(read, name, content):
    assert read(content, name) == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Role;Land\nCEO;UK\n", "'Role', 'Land'.*country, id, job_title"),
        ("a.csv", "id,Country,country\n1,a,b\n", "line 1: more than one column is named 'country'"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "Save it as xlsx"),
        ("a.csv", random.Random(1).randbytes(2000), "binary"),
        ("a.xlsx", workbook([EXPECT])[:300], "damaged workbook"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-12], "incomplete gzip"),
        ("a.json", '[\n{"id": 1},\n{"id": 2}\n', "not valid JSON"),
    ],
    ids=["header", "repeated column", "xls", "binary", "cut xlsx", "cut gzip", "cut array"],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, name, content, message):
    with pytest.raises(TagwellError, match=f"{name}.*{message}"):
        read(content, name)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(TagwellError, match=r"no file .*gone\.csv"):
        list(read_rows(tmp_path / "gone.csv", EXPECT))
    with pytest.raises(TagwellError, match="is a folder"):
        list(read_rows(tmp_path, EXPECT))


@pytest.mark.parametrize(
    "cell", [["a", " b", None], '["a", "b"]', "['a', 'b']", "a|b", "a; b;", "a, b", "a\nb"]
)
def test_list_cells_are_split(cell):
    assert split_list(cell) == ["a", "b"]


def test_commas_within_an_item_can_be_kept():
    known = {"Food, Drink"}.__contains__
    assert split_list("Food, Drink | Travel") == ["Food, Drink", "Travel"]
    assert split_list("Food, Drink", known) == ["Food, Drink"]
    assert split_list("Travel, Food, Drink, Pay", known) == ["Travel", "Food, Drink", "Pay"]
    assert split_list(None) == split_list(" ") == split_list("[]") == []
