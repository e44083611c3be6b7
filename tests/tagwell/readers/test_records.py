from tagwell.readers.records import read_records


def test_an_id_that_a_spreadsheet_gave_a_point_is_reported_once(tmp_path, caplog):
    (tmp_path / "people.csv").write_text("ID,Job Title\n7,Chef\n7.0,Chef\n8.0,Pilot\n")

    rows = list(read_records("registrations", str(tmp_path / "people.csv")))

    assert [row.values["id"] for row in rows] == ["7", "7.0", "8.0"]
    [message] = caplog.messages
    assert message.startswith("line 3: the id 7.0 is not the same record as 7.")


def test_an_interaction_has_its_time_and_a_registrations_is_suggested(tmp_path, caplog):
    caplog.set_level("INFO")
    file = tmp_path / "a.csv"
    file.write_text("Type,Email,Vorname,Timestamp\nclick,a@b.example,Ada,2026-07-01\n")

    [click] = read_records("interactions", str(file), contact_fields=["first_name"])
    assert (click.values["at"], click.values["first_name"]) == ("2026-07-01", "Ada")
    [form] = read_records("registrations", str(file))
    assert "at" not in form.values
    assert "at=Timestamp" in caplog.text


def test_a_yes_or_no_that_is_not_read_as_consent_is_reported(tmp_path, caplog):
    rows = "Email,Emails fine?,Can we email you?\n" + "ada@acme.example,No,No\n" * 2
    (tmp_path / "a.csv").write_text(rows)

    list(read_records("registrations", str(tmp_path / "a.csv")))

    [message] = caplog.messages
    assert message.startswith("The column 'emails_fine' has a yes or a no that is not read.")


def test_only_the_columns_that_nothing_reads_are_reported(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("Job Title,Opted In,First Name,Surname,CC Email\na,no,b,c,d\n")

    list(read_records("registrations", str(tmp_path / "a.csv"), contact_fields=["firstName"]))

    [message] = caplog.messages
    assert message.startswith("Not tagged or kept: 'surname'. ")


def test_a_question_in_a_file_of_views_is_reported_as_unread(tmp_path, caplog):
    rows = "url,visitor,marketing_consent,Can we email you?\nhttps://a.example/,v1,no,No\n"
    (tmp_path / "a.csv").write_text(rows)

    list(read_records("page-views", str(tmp_path / "a.csv")))

    [message] = caplog.messages
    assert message.startswith("Not tagged or kept: 'can_we_email_you'.")
