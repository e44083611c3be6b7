from itertools import islice
from pathlib import Path

import msgspec
import pytest

import tagwell
from tagwell.demo.samples import CATALOG
from tagwell.demo.traffic import traffic
from tagwell.readers.taxonomies import read_taxonomy
from tagwell_models.entities.catalog import CatalogEntry


def take(seed, count):
    return list(islice(traffic(seed), count))


def kinds(rows):
    """Names what each row is, given the rows before it."""
    last = {}
    for stream, row in rows:
        key = row.get("url" if stream == "pages" else "id")
        if stream == "page-views":
            page = row["url"].partition("?")[0].partition("#")[0]
            assert page in last
            yield "view" if page == row["url"] else "tracked view"
        elif stream in ("registrations", "labels"):
            yield stream
        elif key is None:
            yield "bad"
        elif row.get("deleted"):
            assert last.pop(key)
            yield "delete"
        elif "accept cookies" in row.get("html", ""):
            yield "cookie wall"
        else:
            before, last[key] = last.get(key), row
            if before is None:
                yield f"new {stream}"
            elif changed := [field for field in row if row[field] != before[field]]:
                yield f"changed {' '.join(changed)}"
            else:
                yield f"resent {stream}"


@pytest.mark.parametrize("seed", range(3))
def test_a_short_demo_shows_every_kind_of_row_and_only_one_is_bad(seed):
    seen = list(kinds(take(seed, 2000)))
    assert set(seen[:60]) >= {
        *("new pages", "resent pages", "changed html", "cookie wall", "tracked view"),
        *("new companies", "resent companies", "changed employees", "changed description"),
        *("registrations", "labels", "delete", "bad"),
    }
    assert seen.count("bad") == 1


def test_the_seed_decides_the_rows():
    assert take(1, 300) == take(1, 300) != take(2, 300)


def test_rows_agree_with_the_catalogue_and_the_starter_taxonomies():
    rows = take(0, 1000)
    entries = msgspec.json.Decoder(CatalogEntry).decode_lines(CATALOG.read_bytes())
    companies = {row["id"] for stream, row in rows if stream == "companies"}
    assert companies == {entry.id for entry in entries if "company" in entry.types}
    [correction] = [row for stream, row in rows if stream == "labels"]
    folder = Path(tagwell.__file__).parent / "starter" / "taxonomies"
    assert correction["label"] in read_taxonomy(folder / f"{correction['task']}.yaml")
