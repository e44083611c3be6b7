import pytest

from tagwell.readers.catalogs import read_entries
from tagwell_core.errors import TagwellError
from tagwell_models.entities.catalog import CatalogEntry


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", 'id,name,aliases,types\n7,Acme,"Acme, Inc.|ACM",ORG\n'),
        ("c.csv", 'id,name,aliases,types\n7,Acme,"Acme, Inc., ACM",ORG\n'),
        ("c.jsonl", '{"id": 7, "name": "Acme", "aliases": ["Acme, Inc.", "ACM"], "types": "ORG"}'),
    ],
)
def test_tables_and_json_give_the_same_entries(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert read_entries(tmp_path / name) == [
        CatalogEntry("7", "Acme", ("Acme, Inc.", "ACM"), ("ORG",))
    ]


def test_one_error_names_every_row_to_fix(tmp_path):
    (tmp_path / "c.csv").write_text("id,name\na,A\nb,\na,C\nname:d,D\n")
    with pytest.raises(TagwellError, match=r"(?s)c\.csv.*lines 2, 4.*line 3: `name`.*line 5"):
        read_entries(tmp_path / "c.csv")


def test_an_empty_file_cannot_wipe_the_catalogue(tmp_path):
    (tmp_path / "c.csv").write_text("id,name\n")
    with pytest.raises(TagwellError, match="no entries"):
        read_entries(tmp_path / "c.csv")
