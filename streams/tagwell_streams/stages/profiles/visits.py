"""Reduces an enriched view to what a profile needs of it."""

from crawlerdetect import CrawlerDetect

from tagwell_streams.events import TOPIC_TASK, VIEW, ViewedPage
from tagwell_streams.messages import Read, View, Visit

MAX_ENTITIES = 10
"""The first that a page mentions are what it is about."""
MAX_USER_AGENT_LENGTH = 500
_crawlers = CrawlerDetect()


def visit_of(view: View, page: ViewedPage | None) -> Visit:
    """Build the message that tells the profile stage of a view or an interaction."""
    record = view.record
    kind = record.get("type", VIEW)
    opted_in = "consent" in record and record["consent"].get("analytics", False)
    reader = view.claim.key if view.claim and view.claim.identity.identifiers else None
    if page:
        labels = page.tags[TOPIC_TASK].labels if TOPIC_TASK in page.tags else ()
        entities = tuple(entity.id for entity in page.entities[:MAX_ENTITIES])
        topics = tuple(label.id for label in labels)
        read = Read(view.at, view.key, page.rev, topics, entities, kind, opted_in, reader)
    else:
        read = Read(
            view.at, record.get("url", view.key), type=kind, opted_in=opted_in, reader=reader
        )
    agent = record.get("user_agent", "")[:MAX_USER_AGENT_LENGTH]
    return Visit(record["visitor"], read, _crawlers.is_crawler(agent), view.claim)
