"""Reads the demo's made-up publishers, companies and form values from the files beside this."""

import html
import itertools
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from random import Random
from string import Template
from typing import Any

import msgspec

from tagwell_core.text import words

FOLDER = Path(__file__).parent
CATALOG = FOLDER / "catalog.jsonl"
COMPANIES = FOLDER / "companies.jsonl"
USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"

Record = dict[str, Any]
StreamRecord = tuple[str, Record]


class Article(msgspec.Struct):
    title: str
    paragraphs: list[str]


class Publisher(msgspec.Struct):
    name: str
    host: str
    vertical: str
    articles: list[Article]

    def url_of(self, title: str) -> str:
        return f"https://{self.host}/news/{'-'.join(words(title))}"

    def html(self, title: str, paragraphs: Sequence[str]) -> str:
        return _layout().substitute(
            publisher=html.escape(self.name),
            title=html.escape(title),
            body="\n".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs),
        )

    def page(self, article: Article, *updates: str) -> Record:
        """Return an article as a row of `pages`, with any further paragraphs."""
        markup = self.html(article.title, [*article.paragraphs, *updates])
        return {"url": self.url_of(article.title), "html": markup, "vertical": self.vertical}


def read_publishers() -> list[Publisher]:
    return msgspec.yaml.decode((FOLDER / "publishers.yaml").read_bytes(), type=list[Publisher])


def read_briefs() -> dict[str, dict[str, dict[str, str]]]:
    """Return the text of each short article, by its vertical, its subject and its title."""
    content = (FOLDER / "briefs.yaml").read_bytes()
    return msgspec.yaml.decode(content, type=dict[str, dict[str, dict[str, str]]])


def read_forms() -> dict[str, list[str]]:
    return msgspec.yaml.decode((FOLDER / "forms.yaml").read_bytes(), type=dict[str, list[str]])


def read_names() -> list[tuple[str, str]]:
    """Return each pair of a first and a last name, always in the same shuffled order."""
    forms = read_forms()
    names = list(itertools.product(forms["first_name"], forms["last_name"]))
    Random(0).shuffle(names)
    return names


def contact_fields(name: tuple[str, str], domain: str) -> Record:
    first, last = name
    return {"name": f"{first} {last}", "email": f"{first}.{last}@{domain}".lower()}


def read_lines(path: Path) -> list[Record]:
    return msgspec.json.Decoder(Record).decode_lines(path.read_bytes())


@cache
def _layout() -> Template:
    return Template((FOLDER / "page.html").read_text(encoding="utf-8"))
