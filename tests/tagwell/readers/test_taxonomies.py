import pytest

from tagwell.readers.taxonomies import read_taxonomy
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Label, Taxonomy

LABELS = (
    Label("007", "Nordics"),
    Label("NO", "Norway", "007", "Yes: the country", ("Norge", "on")),
    Label("old", "Old", successor="NO"),
)
FILES = {
    "t.yaml": """
- {id: 007, name: Nordics, parent: null}
- id: NO
  name: Norway
  parent: 007
  description: "Yes: the country"
  aliases: [Norge, on]
- id: old
  name: Old
  parent:
  successor: NO
""",
    "t.json": """[{"id": "007", "name": "Nordics", "parent": null},
        {"id": "NO", "name": "Norway", "parent": "007", "description": "Yes: the country",
         "aliases": ["Norge", "on"]},
        {"id": "old", "name": "Old", "parent": "", "successor": "NO"}]""",
    "t.csv": "ID;Name;Parent;Description;Aliases;Successor\n007;Nordics\n"
    "NO;Norway;007;Yes: the country;Norge|on\nold;Old;;;;NO\n",
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_labels_with_ids_as_written(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    assert read_taxonomy(tmp_path / name).labels == LABELS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,name\na,A\nb,B\na,C\n", "lines 2, 4: The id 'a' is used more than once"),
        ("t.csv", "id,name,parent\na,A,\nb,B,x\n", "line 3: The parent 'x'"),
        ("t.csv", "id,parent\na,b\nb,c\nc,a\nd,a\n", "lines 2, 3, 4: .*cycle"),
        ("t.csv", "id,name\na,A\n,B\n", "line 3: `id` is missing"),
        ("t.csv", "id,name\n", "no labels"),
        ("t.json", '[{"id": "a"},\n"b"]', "line 2: A row must be a JSON object"),
        ("t.yaml", "- id: a\n- id: b\n  successor: b\n", "line 2: .*cycle"),
        ("t.yaml", "- id: a\n  name: A\n  id: b\n", "line 1: A field is there twice"),
        ("t.yaml", "- {id: a, name: Food, Drink}\n", "line 1: 'Drink' is not a field"),
        ("t.yaml", "- id: a\n  name: [A]\n", "line 1: `name` must be text"),
        ("t.yaml", "- id: a\n  aliases: &x [*x]\n", "line 1: `aliases` must be a list of texts"),
        ("t.yaml", "- id: a\n  name: b: c\n", "not valid YAML.*line 2"),
        ("t.yaml", "a: A\n", "must be a list of labels"),
    ],
)
def test_an_error_names_the_file_and_the_rows(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(TagwellError, match=f"(?s){name}.*{message}"):
        read_taxonomy(tmp_path / name)


def test_what_is_written_is_readable_and_reads_back_the_same(tmp_path):
    labels = (*LABELS, Label("null", "Côte #1", "007", "two\nlines", ("a, b", "~", "1e3")))
    write_taxonomy(path := tmp_path / "t.yaml", Taxonomy(labels))
    assert read_taxonomy(path).labels == labels
    assert "- id: old\n  name: Old\n" in path.read_text(encoding="utf-8")
    assert "Côte" in path.read_text(encoding="utf-8")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    write_taxonomy(path := tmp_path / "t.yaml", Taxonomy(LABELS))
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(TagwellError, match="No space left"):
        write_taxonomy(path, Taxonomy(LABELS[:1]))
    assert read_taxonomy(path).labels == LABELS
    assert list(tmp_path.iterdir()) == [path]


def test_a_table_may_have_its_owners_column_names(tmp_path):
    path = tmp_path / "regions.csv"
    path.write_text("Region ID,Region Name,Parent Region ID\nR1,Nordics,\nR2,Lapland,R1\n")

    found = [(x.id, x.name, x.parent) for x in read_taxonomy(path)]

    assert found == [("R1", "Nordics", None), ("R2", "Lapland", "R1")]
