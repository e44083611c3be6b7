"""Shares the links between company names and work domains among all partitions, and indexes them.

Each registration that names a company publishes a vote on a compacted stream, and withdraws it when
it changes or is forgotten.
"""

from typing import ClassVar

import msgspec

from tagwell_core.errors import check_format
from tagwell_core.hashing import digest
from tagwell_streams.accounts.blocking import watch_token
from tagwell_streams.accounts.resolver import MIN_COLLEAGUES, Affiliation, Link
from tagwell_streams.accounts.stream_cache import StreamCache
from tagwell_streams.log import Output
from tagwell_streams.topics import internal

STREAM = internal("account-links")
FORMAT = 1
MAX_LINKS = 20
"""How many links of one domain or one name are read, starting with those of several people."""


class Vote(msgspec.Struct, frozen=True):
    """One registration's company name and work domain."""

    domain: str
    account_id: str
    name: str
    person: str
    """A short hash that tells the people of one domain apart."""
    format: int = FORMAT


def vote_of(key: str, affiliation: Affiliation, person: str) -> Output | None:
    """Return a registration's vote, or None if it links no name to a domain.

    The message's key starts with the watch tokens, so that its tombstone has them too.
    """
    named = affiliation.named
    domain = affiliation.linked_domain
    if named is None or domain is None:
        return None
    value = msgspec.json.encode(Vote(domain, named.id, named.name, digest(domain, person)[:6]))
    parts = (link_token(domain), link_token(named.id), digest(key, value))
    return Output(STREAM, "/".join(parts).encode(), value)


def link_token(domain_or_account: str) -> str:
    return watch_token(f"link:link {domain_or_account}")


class LinkIndex(StreamCache):
    """Every link, for the resolver to look up."""

    stream = STREAM
    tables: ClassVar = {
        "votes": """
            CREATE TABLE votes (key TEXT PRIMARY KEY, domain, account, name, person) WITHOUT ROWID;
            CREATE INDEX votes_by_person ON votes (domain, account, person);
            CREATE INDEX votes_by_name ON votes (domain, account, name);
        """,
        "links": """
            CREATE TABLE links (
                domain, account, name, people, PRIMARY KEY (domain, account)
            ) WITHOUT ROWID;
            CREATE INDEX links_by_account ON links (account);
        """,
    }

    def at_domain(self, domain: str) -> list[Link]:
        return self._links("domain=?", domain)

    def of_account(self, account_id: str) -> list[Link]:
        return self._links("account=?", account_id)

    def add(self, vote: Output) -> None:
        """Index a vote that is not published."""
        self._put((vote.key or b"").decode(), vote.value)

    def _links(self, condition: str, *values: str) -> list[Link]:
        query = f"SELECT * FROM links WHERE {condition} ORDER BY people DESC, domain, account"
        rows = self._sql.execute(f"{query} LIMIT {MAX_LINKS}", values)
        return [Link(*row) for row in rows]

    def _parse(self, key: str, value: bytes) -> bytes:
        check_format(msgspec.json.decode(value, type=Vote).format, FORMAT, f"A message on {STREAM}")
        return value

    def _index(self, key: str, old: bytes | None, new: bytes | None) -> bool:
        """Count a vote. Most change no link, so a large firm's people are seldom rematched."""
        value = new or old
        if value is None:
            return False
        vote = msgspec.json.decode(value, type=Vote)
        pair = (vote.domain, vote.account_id)
        sql = self._sql
        if new:
            sql.execute(
                "REPLACE INTO votes VALUES (?,?,?,?,?)", (key, *pair, vote.name, vote.person)
            )
        else:
            sql.execute("DELETE FROM votes WHERE key=?", (key,))
        same_pair = "domain=? AND account=?"
        before = self._links(same_pair, *pair)
        query = f"SELECT DISTINCT person FROM votes WHERE {same_pair} LIMIT {MIN_COLLEAGUES}"
        people = len(sql.execute(query, pair).fetchall())
        (name,) = sql.execute(f"SELECT min(name) FROM votes WHERE {same_pair}", pair).fetchone()
        if people:
            sql.execute("REPLACE INTO links VALUES (?, ?, ?, ?)", (*pair, name, people))
        else:
            sql.execute(f"DELETE FROM links WHERE {same_pair}", pair)
        return before != self._links(same_pair, *pair)

    def _tokens(self, key: str, value: bytes | None) -> set[str]:
        return set(key.split("/")[:2])
