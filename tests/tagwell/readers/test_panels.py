import pytest

from tagwell.readers.panels import read_panel
from tagwell_core.errors import TagwellError


def test_an_item_is_the_same_however_its_accent_is_encoded(tmp_path):
    (tmp_path / "a.csv").write_text("user,items\n1,caf\u00e9\n2,cafe\u0301\n")
    assert list(read_panel(str(tmp_path / "a.csv")).items) == ["café"]


def test_a_row_of_totals_is_no_user(tmp_path):
    (tmp_path / "a.csv").write_text("user,items,weight\n1,tea,2\n2,milk,3\nTotal,,5\n")
    with pytest.raises(TagwellError, match="line 4: This is a row of totals"):
        read_panel(str(tmp_path / "a.csv"))
