"""Counts a segment's people by the labels of one task, such as seniority, country or sector."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np

from tagwell.audience.profile_terms import ACCOUNT, term
from tagwell.audience.reader import AudienceReader, Rows
from tagwell.audience.segment_conditions import match_members
from tagwell.audience.segments import resolve_conditions
from tagwell_core.errors import TagwellError

ACCOUNTS_WITH_TERM = (
    "SELECT json_group_array(id) FROM company_terms CROSS JOIN accounts "
    "USING (company) WHERE term=?"
)


class LabelShare(msgspec.Struct, frozen=True):
    """The people with one label. The row with no `id` has those without any."""

    id: str | None
    name: str
    people: int
    share: float


def breakdown(reader: AudienceReader, by: str, where: Sequence[str] = ()) -> Rows[LabelShare]:
    """Return the labels of a segment's people, the commonest first and "Unknown" last."""
    company_tasks = reader.tasks_of("companies")
    if by not in (*reader.form_tasks, *company_tasks):
        tasks = ", ".join([*reader.form_tasks, *company_tasks])
        raise TagwellError(f"A segment can be broken down by one of these tasks: {tasks}.")
    mask = match_members(reader, resolve_conditions(reader, where))
    total = int(np.count_nonzero(mask))

    # A label belongs to rows of `people` or of `accounts`, and `sizes` has each row's members.
    sizes: np.ndarray = mask
    if by in company_tasks:
        people, accounts = reader.columns[ACCOUNT]
        last_account = reader.store.one("SELECT max(id) FROM accounts") or 0
        sizes = np.bincount(accounts[mask[people]].astype(np.intp), minlength=last_account + 1)

    def rows_with(name: str) -> np.ndarray:
        if by in company_tasks:
            rows = msgspec.json.decode(reader.store.one(ACCOUNTS_WITH_TERM, name))
            return np.array(rows, np.intp)
        return reader.columns[name].people

    taxonomy = reader.taxonomy(by)
    by_label = defaultdict(list)
    for label in taxonomy.resolving:
        by_label[taxonomy[label.id].id].append(rows_with(term(by, label.id)))
    is_labelled = np.zeros(len(sizes), bool)
    counts: list[tuple[str | None, str, int]] = []
    for label_id, columns in by_label.items():
        rows = columns[0] if len(columns) == 1 else np.unique(np.concatenate(columns))
        is_labelled[rows] = True
        counts.append((label_id, taxonomy[label_id].name, int(sizes[rows].sum())))
    counts.sort(key=lambda count: (-count[2], count[1]))
    counts.append((None, "Unknown", total - int(np.sum(sizes, where=is_labelled))))
    return Rows.of(
        [LabelShare(key, name, size, round(size / total, 4)) for key, name, size in counts if size]
    )
