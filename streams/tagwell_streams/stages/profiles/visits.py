"""Reduces an enriched view to what a profile needs of it."""

from crawlerdetect import CrawlerDetect

from tagwell_streams.events import TOPIC_TASK, ViewedPage
from tagwell_streams.messages import Read, View, Visit

MAX_ENTITIES = 10
"""The first that a page mentions are what it is about."""
MAX_USER_AGENT_LENGTH = 500
_crawlers = CrawlerDetect()


def visit_of(view: View, page: ViewedPage | None) -> Visit:
    """Build the message that tells the profile stage of a view."""
    read = Read(view.at, view.record.get("url", view.key))
    if page:
        labels = page.tags[TOPIC_TASK].labels if TOPIC_TASK in page.tags else ()
        entities = tuple(entity.id for entity in page.entities[:MAX_ENTITIES])
        read = Read(view.at, view.key, page.rev, tuple(label.id for label in labels), entities)
    agent = view.record.get("user_agent", "")[:MAX_USER_AGENT_LENGTH]
    return Visit(view.record["visitor"], read, _crawlers.is_crawler(agent))
