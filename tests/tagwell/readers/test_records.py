from tagwell.readers.records import read_records


def test_an_id_that_a_spreadsheet_gave_a_point_is_reported_once(tmp_path, caplog):
    (tmp_path / "people.csv").write_text("ID,Job Title\n7,Chef\n7.0,Chef\n8.0,Pilot\n")

    rows = list(read_records("registrations", str(tmp_path / "people.csv")))

    assert [row.values["id"] for row in rows] == ["7", "7.0", "8.0"]
    [message] = caplog.messages
    assert message.startswith("line 3: the id 7.0 is not the same record as 7.")


def test_only_the_columns_that_nothing_reads_are_reported(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("Job Title,Opted In,First Name,Surname,CC Email\na,no,b,c,d\n")

    list(read_records("registrations", str(tmp_path / "a.csv"), contact_fields=["firstName"]))

    [message] = caplog.messages
    assert message.startswith("Not tagged or kept: 'surname'. ")
