"""Writes accounts and their companies' labels into the read store."""

from tagwell.audience.profile_terms import term
from tagwell.audience.store import ReadStore
from tagwell_models.entities.name_ids import company_id
from tagwell_streams.accounts.companies import Company
from tagwell_streams.events import Account, Enriched


def index_company(store: ReadStore, key: str, event: Enriched | None) -> None:
    """Replace the terms by which a company is found: its labels, id, names and domains."""
    store.execute("DELETE FROM company_terms WHERE company=?", key)
    if event is None:
        return
    terms = {term(task, label.id) for task, tag in event.tags.items() for label in tag.labels}
    terms |= Company.of(key, event.record).released_ids()
    store.execute_many("INSERT INTO company_terms VALUES (?, ?)", [(name, key) for name in terms])


def join_account(store: ReadStore, account: Account) -> int:
    """Count one more person in an account, adding it if it is new. Returns its row id.

    A company's account has its latest name. Any other has the first of its people's spellings.
    """
    upsert = (
        "INSERT INTO accounts VALUES (NULL, ?1, ?2, ?3, ?4, 1) ON CONFLICT DO UPDATE "
        "SET people = people + 1, name = iif(?4 IS NULL, min(name, ?2), ?2) RETURNING id"
    )
    spelling = company_id(account.name)
    return int(store.one(upsert, account.id, account.name, spelling, account.company))


def leave_account(store: ReadStore, row: int) -> None:
    store.execute("UPDATE accounts SET people = people - 1 WHERE id=?", row)
    store.execute("DELETE FROM accounts WHERE id=? AND people=0", row)


def upgrade_account(store: ReadStore, account: Account) -> Account:
    """Match an account that release 1 published, which names no company, as that release did.

    It keeps segments on a company's labels whole until a worker has published the account again.
    """
    if account.company is None:
        for name in (account.id, company_id(account.name)):
            found = store.all("SELECT company FROM company_terms WHERE term=? LIMIT 2", name)
            if len(found) == 1:
                [(company,)] = found
                return Account(f"company:{company}", account.name, company)
    return account
