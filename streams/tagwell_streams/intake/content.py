"""A page's title and main text, taken out of its HTML in another process."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import anyio
import anyio.to_process

from tagwell_streams.events import Record
from tagwell_streams.intake.inputs import Content, Invalid

MAX_TEXT = 200_000
"""Characters of main text that are kept."""
MAX_TITLE = 2_000
MAX_CPU_SECONDS = 3
"""For one page. It is CPU time, so that a busy machine refuses no page that an idle one reads."""
NICENESS = 15
"""The parser gives way to the worker, whose page views must not wait for a core."""
MAX_NICE_LENGTH = 256 * 1024
"""Longer HTML is read at normal priority: if it is hostile, it must reach its limit soon."""

# On Linux a thread has its own priority. A process could never take a lowered one back.
_low_priority = ThreadPoolExecutor(1, initializer=os.nice, initargs=(NICENESS,))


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
    # In a process, a page that hangs or crashes the parser can be stopped. An early death may have
    # had another cause, so it takes two to blame the page.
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
