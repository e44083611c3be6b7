import pytest

from tagwell.readers.column_names import MappedFile, parse_mappings
from tagwell.readers.examples import read_labelled
from tagwell.readers.records import read_records, stream_columns, task_columns
from tagwell.readers.rows import open_table, read_rows
from tagwell.reporting import Reporter
from tagwell_core.errors import TagwellError
from tagwell_models.tasks import Task

FIELDS = ["id", "email", "job_title", "company", "country", "attendee_type", "message"]


@pytest.fixture
def saved(tmp_path):
    def save(text, *mappings, id_source=None, name="rows.csv"):
        (tmp_path / name).write_text(text)
        return MappedFile.of(tmp_path / name, parse_mappings(mappings), id_source)

    return save


def columns(file, stream="registrations"):
    return open_table(file, stream_columns(stream, file, for_events=False)).columns


@pytest.mark.parametrize(
    "header",
    [
        "Confirmation #,Work Email,Designation,Organisation,Country/Region,Pass Type,Enquiry",
        "Lead ID,Lead: Email,Lead: Title,Account Name,Billing Country,Badge_Type__c,Comments",
        "Entry Id,Your email *,What is your job title?,Employer (optional),Country,Ticket,Notes",
        "Teilnehmer-ID,E-Mail-Adresse,Position,Unternehmen,Land,Ticketart,Ihre Nachricht",
        "Numero de participant,Courriel,Fonction,Societe,Pays,Type d’inscription,Commentaires",
        "ID de registro,Correo electrónico,Cargo,Empresa,País,Tipo de entrada,Mensaje",
        "登録番号,メールアドレス,役職,会社名,国,参加区分,お問い合わせ内容",
    ],
)
def test_the_usual_headings_of_exports_are_recognised(saved, header):
    found = columns(saved(f"Report of 3 May\n{header}\n1,a,b,c,d,e,f\n"))
    assert found == dict(zip(FIELDS, header.split(","), strict=True))


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("Title,Job Title\nChief,Chef", {"job_title": "Job Title"}),
        ("Title,Position\nChief,Chef", {"job_title": "Position"}),
        ("Titel,Firma\nDr.,A\nFrau,B\n,C\nChef,D", {"company": "Firma"}),
        ("Member Type,Land\nLead,A\nContact,B", {"country": "Land"}),
        ("Member Type,Attendee_Type__c\nGuest,Press", {"attendee_type": "Attendee_Type__c"}),
        ("Home Country,Work Country\nPeru,Chad", {"country": "Work Country"}),
        ("Work Country,Billing Country\n,Chad", {"country": "Billing Country"}),
        ("Job Title,Kind,About\nCEO,Company,Question", {"job_title": "Job Title"}),
        ("Order #,Attendee,Assistant Email,Company Size,Land\n1,A,b,2,C", {"country": "Land"}),
    ],
)
def test_the_likeliest_column_is_taken_and_no_lookalike(saved, table, expected):
    assert columns(saved(table)) == expected


def test_a_mapping_wins_over_every_name_and_may_take_a_field_away(saved, caplog):
    caplog.set_level("INFO")
    table = "Record ID,Job Title,Q7,Country,Country\n1,Old,New,Peru,Chad\n"
    file = saved(table, "job_title=q7", "message=Q7", "id=", "country=5", id_source="crm")
    [row] = read_records("registrations", file)
    assert {name: row.values.get(name) for name in [*FIELDS, "id_source"]} == {
        **dict.fromkeys(FIELDS),
        "job_title": "New",
        "message": "New",
        "country": "Chad",
        "id_source": "crm",
    }
    assert "'Q7' as job_title" in caplog.text


def test_json_keys_are_renamed_only_by_a_mapping(saved):
    lines = '{"Title": "Chef", "org": "A", "id_source": "own"}\n{"Title": "Cook"}\n'
    file = saved(lines, "company=org", id_source="crm", name="a.jsonl")
    assert [row.values for row in read_records("registrations", file)] == [
        {"Title": "Chef", "company": "A", "id_source": "own"},
        {"Title": "Cook", "id_source": "crm"},
    ]


@pytest.mark.parametrize(
    ("name", "mapping", "message"),
    [
        ("a.csv", "job_title=Rolle", "no column 'Rolle' to read as job_title. Found: 'Job', 'X'"),
        ("a.csv", "Job=job_title", "no field 'Job'.* job_title"),
        ("a.csv", "job_title", "Write FIELD=COLUMN"),
        ("a.jsonl", "job_title=Rolle", "No row .* has the key 'Rolle'"),
    ],
)
def test_a_mapping_that_fits_nothing_is_an_error(saved, name, mapping, message):
    text = "Job,X\na,b\n" if name == "a.csv" else '{"Job": "a"}\n'
    with pytest.raises(TagwellError, match=message):
        list(read_records("registrations", saved(text, mapping, name=name)))


def test_a_guess_never_displaces_a_text_or_a_pages_html(saved):
    task = Task("t.yaml", "registrations", "{message}")
    file = saved("Notes,Other\na,b\n")
    assert next(read_rows(file, task_columns(task, file))).values["message"] == "a"
    file = saved("Notes,text\na,b\n")
    assert "message" not in next(read_rows(file, task_columns(task, file))).values
    assert list(columns(saved("Link,Content,HTML\na,b,c\n"), "pages")) == ["url", "html"]


def test_labelled_rows_are_read_from_the_mapped_columns(saved):
    file = saved("A,B,C\nChef,x,cook\n", "text=A", "label=C")
    [row] = read_labelled(file, Task("t.yaml"), None, Reporter())
    assert (row.values["text"], row.values["label"]) == ("Chef", "cook")


def test_a_crms_companies_keep_their_parents_and_other_names(saved):
    file = saved("Account ID,Account Name,Parent Account ID,Also Known As\n2,Acme UK,1,Acme\n")
    [row] = read_records("companies", file)
    fields = {"id": "2", "name": "Acme UK", "parent_id": "1", "aliases": "Acme"}
    assert fields.items() <= row.values.items()


def test_a_companys_column_and_a_contact_field_keep_their_own_names_too(saved):
    [row] = read_records("companies", saved("id,name,Website\n2,Acme,acme.example\n"))
    assert row.values["website"] == row.values["domain"] == "acme.example"
    file = saved("Title,Company Name\nChef,Acme\n")
    [row] = read_records("registrations", file, contact_fields=["companyName"])
    assert row.values == {"job_title": "Chef", "company": "Acme", "company_name": "Acme"}


@pytest.mark.parametrize("heading", ["Notes", "Comments", "Lead Description", "Bemerkungen"])
def test_a_registration_gets_a_message_or_an_id_only_if_the_user_asks(saved, caplog, heading):
    def record(*mappings, **options):
        file = saved(f"Record ID,Title,{heading}\n7,Chef,Slow payer\n", *mappings, **options)
        [row] = read_records("registrations", file)
        return row.values.get("id"), row.values["job_title"], row.values.get("message")

    caplog.set_level("INFO")
    assert record() == (None, "Chef", None)
    assert "--map 'id=Record ID'" in caplog.text
    assert f"message={heading}" in caplog.text
    assert record(id_source="crm") == ("7", "Chef", None)
    assert record("id=Record ID", f"message={heading}") == ("7", "Chef", "Slow payer")


@pytest.mark.parametrize("last", ["2,Cook", "3,Ticket"])
def test_a_value_is_not_taken_for_the_header_of_unknown_headings(saved, last):
    table = f"Nr,Q7\n1,Chef\n{last}\n4,Pilot\n"
    rows = read_records("registrations", saved(table, "job_title=2"))
    assert [row.line for row in rows] == [2, 3, 4]
    with pytest.raises(TagwellError, match="Found on line 1"):
        list(read_records("registrations", saved(table)))


def test_a_databases_own_id_does_not_clash_with_the_records(saved):
    file = saved('{"_id": "65f0", "id": 7, "job_title": "Chef"}\n', name="a.jsonl")
    assert columns(file) == {"id": "id", "job_title": "job_title"}
