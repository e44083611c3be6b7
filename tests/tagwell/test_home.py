import pytest
import yaml

from tagwell.config.home import GITIGNORE, Home


def test_an_existing_gitignore_gains_missing_patterns_once_and_keeps_the_users_lines(home):
    home.mkdir()
    released = GITIGNORE.partition("# Models")[0].replace("reports/", "!reports/")
    (home / ".gitignore").write_text(f"{released}notes.txt")
    Home.open(home)
    Home.open(home)
    assert (home / ".gitignore").read_text() == f"{released}notes.txt\nmodels/\n"


@pytest.mark.parametrize(
    ("template", "text"),
    [("{name}\n{tags}\n{description}", "Acme\nInsurance"), ("{name}\n{description}", "Acme")],
)
def test_a_released_sector_task_reads_the_industry_unless_it_was_edited(home, template, text):
    sector = {"stream": "companies", "template": template, "taxonomy": "taxonomies/sector.yaml"}
    home.mkdir()
    (home / "tagwell.yaml").write_text(yaml.safe_dump({"tasks": {"sector": sector}}))
    task = Home.open(home).with_current_tasks().task("sector")
    assert task.render({"name": "Acme", "industry": "Insurance"}) == text
