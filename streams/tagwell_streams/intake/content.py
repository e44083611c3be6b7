"""A page's title and main text, taken out of its HTML in another process."""

import os

import anyio
import anyio.to_process

from tagwell_streams.events import Record
from tagwell_streams.intake.inputs import Content, Invalid

MAX_TEXT = 200_000
"""Characters of main text that are kept."""
MAX_TITLE = 2_000
MAX_SECONDS = 120
NICENESS = 15
"""The parser gives way to the worker, whose page views must not wait for a core."""


async def read_content(content: Content) -> Record:
    title, text = content.title, content.text or ""
    if content.html and not text.strip():
        found_title, text = await _extract_apart(content.html)
        title = title or found_title
    record: Record = {"title": title[:MAX_TITLE]} if title else {}
    record["text"] = text[:MAX_TEXT]
    if len(text) > MAX_TEXT or len(title or "") > MAX_TITLE:
        record["truncated"] = True
    return record


async def _extract_apart(html: str) -> tuple[str | None, str]:
    # In a process, a page that hangs or crashes the parser can be stopped. One death may have had
    # another cause, so it takes two to blame the page.
    for _ in range(2):
        try:
            with anyio.fail_after(MAX_SECONDS):
                return await anyio.to_process.run_sync(_extract, html, cancellable=True)
        except TimeoutError:
            raise Invalid(f"the HTML took more than {MAX_SECONDS} seconds to read") from None
        except anyio.BrokenWorkerProcess:
            continue
    raise Invalid("the HTML crashed the parser")


def _extract(html: str) -> tuple[str | None, str]:
    # Imported here, so that only the process that parses pays for the parser.
    from tagwell_streams.intake.main_text import extract_article

    os.nice(max(0, NICENESS - os.nice(0)))
    try:
        article = extract_article(html)
    except Exception as error:
        raise Invalid(f"the HTML could not be read: {type(error).__name__}") from error
    return article.title, article.text
