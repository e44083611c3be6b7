import csv
import json

import numpy as np
import pytest

from tagwell.readers.panels import read_panel
from tagwell_core.errors import TagwellError
from tests.stack import json_lines
from tests.trainers.projection.test_projection import people

pytestmark = pytest.mark.models


PAGES = ["The Coca-Cola Company", "Nintendo", "Adidas", "Starbucks", "Netflix", "Toyota"]
QUESTIONS = [f"Did you buy from {x} last month?" for x in ["Coca-Cola", *PAGES[1:]]]


def test_page_names_meet_survey_questions_through_their_entities(run, tmp_path):
    (source, _), (others, fans) = people(0, 300, ["fan", "x"]), people(1, 300, ["=scarf", "tea"])
    pages, questions = (dict(zip("abcdef", x, strict=True)) for x in (PAGES, QUESTIONS))
    with (survey := tmp_path / "survey.csv").open("w", newline="") as file:
        lines = (
            [f"00{n}", "|".join(questions.get(x, x) for x in own)] for n, own in enumerate(others)
        )
        csv.writer(file, delimiter=";").writerows([["Spring wave"], ["User", "Items"], *lines])
    social = [{"user": n, "items": [pages.get(x, x) for x in own]} for n, own in enumerate(source)]

    found = json_lines(run("project", social, survey, "--target", "fan", "--out", tmp_path).stdout)
    assert [x["user"] for x in found] == [f"00{n}" for n in range(300)]
    assert np.mean((np.array([x["probability"] for x in found]) > 0.5) == fans) > 0.85
    assert json.loads((tmp_path / "summary.json").read_text())["common_features"] == 6
    assert (tmp_path / "affinities.csv").read_text().splitlines()[1].startswith("'=scarf,")


def test_a_table_may_have_a_row_for_each_item_and_a_column_for_each_attribute(tmp_path):
    (file := tmp_path / "panel.csv").write_text(
        "user;item;Gender;weight\n1;a, b;f;1,5\n1;c;f;1,5\n"
    )
    panel = read_panel(str(file))
    assert (panel.users, set(panel.items), panel.weights[0]) == (
        ["1"],
        {"a, b", "c", "gender=f"},
        1.5,
    )
    file.write_text("user,items,weight\n1,a,2\n,a,2\n3,a,-1\n")
    with pytest.raises(TagwellError, match=r"(?s)line 3: `user` is missing.*line 4: `weight`"):
        read_panel(str(file))
