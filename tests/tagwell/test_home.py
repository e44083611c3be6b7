from tagwell.config.home import GITIGNORE, Home


def test_an_existing_gitignore_gains_missing_patterns_once_and_keeps_the_users_lines(home):
    home.mkdir()
    released = GITIGNORE.partition("# Models")[0].replace("reports/", "!reports/")
    (home / ".gitignore").write_text(f"{released}notes.txt")
    Home.open(home)
    Home.open(home)
    assert (home / ".gitignore").read_text() == f"{released}notes.txt\nmodels/\n"
