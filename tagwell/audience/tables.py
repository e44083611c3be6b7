"""Defines the tables of the read store, and how an older format gets them."""

import re

FORMAT = 6
STREAM_TABLES = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value);
CREATE TABLE positions (stream TEXT, part INTEGER, next INTEGER, PRIMARY KEY (stream, part));

-- The latest message of each key on `profiles`, `people` and `internal.contacts`.
CREATE TABLE profiles (visitor TEXT PRIMARY KEY, event BLOB);
CREATE TABLE identities (person TEXT PRIMARY KEY, event BLOB, heard REAL);
CREATE TABLE contacts (person TEXT PRIMARY KEY, fields BLOB) WITHOUT ROWID;
CREATE TABLE identifiers (
    kind TEXT, value TEXT, person TEXT, PRIMARY KEY (kind, value, person)
) WITHOUT ROWID;
CREATE INDEX identifiers_by_person ON identifiers (person, kind);
-- Each record's latest enriched event, compressed.
CREATE TABLE records (stream TEXT, key TEXT, event BLOB, PRIMARY KEY (stream, key));
CREATE TABLE corrected (
    stream TEXT, key TEXT, task TEXT, PRIMARY KEY (stream, key, task)
) WITHOUT ROWID;
CREATE INDEX corrected_by_task ON corrected (task);
"""
PEOPLE_TABLES = """
-- A removed person leaves their id and `change`, from which cached columns learn of it.
-- Their reads are whole from the day `complete_since`. `heard` is null if they have a profile.
CREATE TABLE people (
    id INTEGER PRIMARY KEY, key TEXT UNIQUE, account INTEGER, change INTEGER,
    complete_since INTEGER, heard REAL, summary BLOB
);
CREATE INDEX people_by_change ON people (change);
CREATE INDEX people_by_account ON people (account) WHERE account IS NOT NULL;
CREATE INDEX people_by_heard ON people (heard) WHERE heard IS NOT NULL;
CREATE TABLE terms (
    term TEXT, person INTEGER, value REAL, PRIMARY KEY (term, person)
) WITHOUT ROWID;

CREATE TABLE accounts (
    id INTEGER PRIMARY KEY, key TEXT UNIQUE, name TEXT, spelling TEXT, company TEXT, people INTEGER
);
CREATE INDEX accounts_by_spelling ON accounts (spelling);
CREATE INDEX accounts_by_company ON accounts (company);
CREATE TABLE company_terms (term TEXT, company TEXT, PRIMARY KEY (term, company)) WITHOUT ROWID;
CREATE INDEX company_terms_by_company ON company_terms (company);
"""
READ_TABLES = """
CREATE TABLE items (
    id INTEGER PRIMARY KEY, url TEXT, site TEXT, topics TEXT, terms TEXT, change INTEGER,
    UNIQUE (url, topics)
);
CREATE INDEX items_by_change ON items (change);
CREATE TABLE item_terms (term TEXT, item INTEGER, PRIMARY KEY (term, item)) WITHOUT ROWID;
CREATE TABLE reads (
    person INTEGER, day INTEGER, item INTEGER, weight REAL, PRIMARY KEY (person, day, item)
) WITHOUT ROWID;
CREATE INDEX reads_by_item ON reads (item, person, day, weight);
CREATE TABLE anonymous_reads (
    item INTEGER, day INTEGER, reads INTEGER, PRIMARY KEY (item, day)
) WITHOUT ROWID;
-- The site '' counts all sites, and the topic '' every read or page.
CREATE TABLE reading (
    day INTEGER, site TEXT, topic TEXT, reads INTEGER, capped INTEGER,
    PRIMARY KEY (site, topic, day)
) WITHOUT ROWID;
"""
PAGE_TABLES = """
-- `text` is kept only until the page has its vector.
CREATE TABLE pages (
    id INTEGER PRIMARY KEY, url TEXT UNIQUE, site TEXT, title TEXT, day INTEGER, topics TEXT,
    entities TEXT, digest TEXT, text TEXT, vector INTEGER UNIQUE, terms TEXT
);
CREATE INDEX pages_to_embed ON pages (id) WHERE text IS NOT NULL;
-- Here, in `publishing` and in `reading`, a topic is any term of page_terms.py.
CREATE TABLE page_topics (
    topic TEXT, day INTEGER, page INTEGER, site TEXT, PRIMARY KEY (topic, day, page)
) WITHOUT ROWID;
CREATE TABLE entities (id TEXT PRIMARY KEY, name TEXT, folded TEXT, pages INTEGER) WITHOUT ROWID;
CREATE INDEX entities_by_pages ON entities (pages);
CREATE INDEX entities_by_name ON entities (folded);
CREATE TABLE vectors (id INTEGER PRIMARY KEY AUTOINCREMENT, vector BLOB);
CREATE TABLE dropped_vectors (id INTEGER PRIMARY KEY, vector INTEGER);

CREATE TABLE publishing (
    day INTEGER, site TEXT, topic TEXT, pages INTEGER, PRIMARY KEY (site, topic, day)
) WITHOUT ROWID;
"""
EVENT_TABLES = """
-- The people who have read something since audience events were last looked for.
CREATE TABLE activity (person INTEGER PRIMARY KEY, first_change INTEGER, last_change INTEGER);
-- Each person's latest registration, login or choice. `change` is null once that is handled.
CREATE TABLE acts (person TEXT PRIMARY KEY, at REAL, change INTEGER) WITHOUT ROWID;
CREATE INDEX acts_pending ON acts (change) WHERE change IS NOT NULL;
CREATE TABLE watched (
    segment TEXT PRIMARY KEY, conditions BLOB, day INTEGER, announced BLOB, exported BLOB
);
-- The identifiers that a row of `people` had before it lost its id, until that is announced.
CREATE TABLE former_members (
    person INTEGER, key TEXT, kind TEXT, value TEXT, PRIMARY KEY (person, kind, value)
) WITHOUT ROWID;
CREATE INDEX former_members_by_identifier ON former_members (kind, value);
-- The digest of the id that such a row had. If the id comes back, it gets that row again.
CREATE TABLE former_ids (person INTEGER PRIMARY KEY, id TEXT UNIQUE);
CREATE TABLE new_pages (url TEXT PRIMARY KEY, published REAL, is_pending INTEGER) WITHOUT ROWID;
CREATE INDEX new_pages_pending ON new_pages (published) WHERE is_pending;
-- The recent `next_page` events. Both the person and the page's text are digests.
CREATE TABLE pushes (person TEXT, page TEXT, at REAL, PRIMARY KEY (person, page)) WITHOUT ROWID;
CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, person TEXT, event BLOB);
CREATE INDEX outbox_by_person ON outbox (person);
"""
SEARCH_TABLES = """
-- A page, a company or a distinct form value. `identity` is the key, or the value's digest.
CREATE TABLE search_entries (
    id INTEGER PRIMARY KEY, stream TEXT, field TEXT, identity TEXT, text TEXT, records INTEGER,
    UNIQUE (stream, field, identity)
);
CREATE TABLE search_records (
    stream TEXT, key TEXT, entry INTEGER, PRIMARY KEY (stream, key, entry)
) WITHOUT ROWID;
CREATE INDEX search_records_by_entry ON search_records (entry, key);
CREATE TABLE search_words (
    stream TEXT, word TEXT, entry INTEGER, PRIMARY KEY (stream, word, entry)
) WITHOUT ROWID;
"""
REVIEW_TABLES_OF_FORMAT_1 = """
-- What tasks are unsure of. `key` is set where a correction must name the record, not its text.
CREATE TABLE doubts (
    id TEXT PRIMARY KEY, task TEXT, text TEXT, key TEXT, records INTEGER
) WITHOUT ROWID;
CREATE INDEX doubts_by_records ON doubts (task, records);
CREATE TABLE doubted (
    stream TEXT, key TEXT, doubt TEXT, PRIMARY KEY (stream, key, doubt)
) WITHOUT ROWID;
CREATE TABLE doubt_counts (task TEXT PRIMARY KEY, doubts INTEGER);
CREATE TRIGGER doubt_added AFTER INSERT ON doubts BEGIN
    INSERT INTO doubt_counts VALUES (new.task, 1) ON CONFLICT DO UPDATE SET doubts = doubts + 1;
END;
CREATE TRIGGER doubt_settled AFTER DELETE ON doubts BEGIN
    UPDATE doubt_counts SET doubts = doubts - 1 WHERE task = old.task;
END;
"""
ADDED_IN_FORMAT_2 = """
ALTER TABLE doubts ADD COLUMN doubt REAL DEFAULT 1;
DROP INDEX doubts_by_records;
CREATE INDEX doubts_by_weight ON doubts (task, records * doubt);
CREATE TABLE audit_sample (
    model TEXT, id TEXT, stream TEXT, key TEXT, by_key INTEGER, text TEXT, labels BLOB
);
CREATE UNIQUE INDEX audit_sample_by_id ON audit_sample (model, id);
CREATE INDEX audit_sample_by_record ON audit_sample (stream, key);
"""
REBUILT_TABLES = (
    STREAM_TABLES + PEOPLE_TABLES + READ_TABLES + PAGE_TABLES + EVENT_TABLES + SEARCH_TABLES
)
TABLES = REVIEW_TABLES_OF_FORMAT_1 + ADDED_IN_FORMAT_2 + REBUILT_TABLES
_DROP_REBUILT_TABLES = "".join(
    f"DROP TABLE IF EXISTS {name};" for name in re.findall(r"CREATE TABLE (\w+)", REBUILT_TABLES)
)
UPGRADES = {
    1: ADDED_IN_FORMAT_2 + _DROP_REBUILT_TABLES + REBUILT_TABLES,
    2: _DROP_REBUILT_TABLES + REBUILT_TABLES,
    3: _DROP_REBUILT_TABLES + REBUILT_TABLES,
    4: _DROP_REBUILT_TABLES + REBUILT_TABLES,
    5: _DROP_REBUILT_TABLES + REBUILT_TABLES,
}
"""The statements that bring each older format to this one. The next catch-up fills the tables."""
