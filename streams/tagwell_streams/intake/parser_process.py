"""Runs the HTML parser in another process, so that a page that hangs it can be stopped."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import anyio
import anyio.to_process

from tagwell_streams.events import Record
from tagwell_streams.intake.inputs import Content, Invalid
from tagwell_streams.intake.markup import plain_text

MAX_TEXT = 200_000
"""How many characters of main text are kept."""
MAX_MARKED_UP_TEXT = 5 * MAX_TEXT
"""How much of a given text is read. Its tags are removed in the worker, which must not stall."""
MAX_TITLE = 2_000
MAX_CPU_SECONDS = 3
"""The limit for one page. It is CPU time, so that a busy machine refuses no more pages."""
NICENESS = 15
"""The parser gives way to the worker, whose page views must not wait for a core."""
MAX_NICE_LENGTH = 256 * 1024
"""Longer HTML is read at normal priority: if it is hostile, it must reach its limit soon."""

# On Linux a thread has its own priority. A process could never take a lowered one back.
_low_priority = ThreadPoolExecutor(1, initializer=os.nice, initargs=(NICENESS,))


async def read_content(content: Content) -> Record:
    """Return a page's title and main text, cut to their limits.

    The HTML is parsed only if no text was given. Raises Invalid if it can't be parsed.
    """
    title = content.title
    text = content.text or ""
    if content.html and not text.strip():
        found_title, text = await _extract_in_subprocess(content.html)
        title = title or found_title
    else:
        text = plain_text(text[:MAX_MARKED_UP_TEXT])
    title = plain_text((title or "")[:MAX_TEXT])
    record: Record = {"title": title[:MAX_TITLE]} if title else {}
    record["text"] = text[:MAX_TEXT]
    is_cut = len(content.text or "") > MAX_MARKED_UP_TEXT
    if is_cut or len(text) > MAX_TEXT or len(title) > MAX_TITLE:
        record["truncated"] = True
    return record


async def _extract_in_subprocess(html: str) -> tuple[str | None, str]:
    """Return the title and text of the HTML, from the parser's process."""
    # An early death may have had another cause, so it takes two to blame the page.
    for _ in range(2):
        started = time.monotonic()
        try:
            return await anyio.to_process.run_sync(
                _extract, html, MAX_CPU_SECONDS, cancellable=True
            )
        except anyio.BrokenWorkerProcess:
            # anyio does not report the signal. The CPU timer may fire a few clock ticks early.
            if time.monotonic() - started >= 0.9 * MAX_CPU_SECONDS:
                raise Invalid(
                    f"the HTML took more than {MAX_CPU_SECONDS} seconds of CPU time to read"
                ) from None
    raise Invalid("the HTML crashed the parser")


def _extract(html: str, cpu_seconds: float) -> tuple[str | None, str]:
    """Parse the HTML within a limit of CPU time. This runs in the parser's process."""
    # Imported here, so that only the process that parses pays for the parser.
    from tagwell_streams.intake.main_text import extract_article

    # SIGPROF has no handler, so it ends the process even in the middle of a call into libxml2.
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    try:
        if len(html) <= MAX_NICE_LENGTH:
            article = _low_priority.submit(extract_article, html).result()
        else:
            article = extract_article(html)
    except Invalid:
        raise
    except Exception as error:
        raise Invalid(f"the HTML could not be read: {type(error).__name__}") from error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return article.title, article.text
