"""A target audience: an item, or items joined by and, or, not and brackets."""

import re
from collections import deque
from difflib import get_close_matches

from tagwell_core.errors import TagwellError
from tagwell_core.text import fold
from tagwell_trainers.projection.panel import Flags, Panel

LONGEST, DEEPEST = 4000, 30
TOKEN = re.compile(r"""[()]|"[^"]*"|'[^']*'(?![^\s()])|[^\s()]+""")
SIGNS = ("and", "or", "not", "(", ")")


class Target:
    """`members` says which users of the panel are in it."""

    def __init__(self, panel: Panel, written: str) -> None:
        if len(written) > LONGEST:
            raise TagwellError(f"A target may have {LONGEST:,} characters.")
        self._panel = panel
        self._spellings = {fold(x): item for item, x in panel.names.items() if item in panel.items}
        self._spellings |= {fold(item): item for item in panel.items}
        whole = fold(written) in self._spellings
        self._tokens = deque([f'"{written.strip()}"'] if whole else TOKEN.findall(written))
        self.members = self._any(0)
        if self._tokens:
            raise self._unexpected("and, or or the end")

    def _any(self, depth: int) -> Flags:
        members = self._all(depth)
        while self._take("or"):
            members = members | self._all(depth)
        return members

    def _all(self, depth: int) -> Flags:
        members = self._one(depth)
        while self._take("and"):
            members = members & self._one(depth)
        return members

    def _one(self, depth: int) -> Flags:
        if depth > DEEPEST:
            raise TagwellError(f"A target may be nested {DEEPEST} deep.")
        if self._take("not"):
            return ~self._one(depth + 1)
        if self._take("("):
            members = self._any(depth + 1)
            if not self._take(")"):
                raise self._unexpected("a closing bracket")
            return members
        words = []
        while self._tokens and self._tokens[0].lower() not in SIGNS:
            words.append(self._tokens.popleft())
        if not words:
            raise self._unexpected("an item")
        return self._having(re.sub(r"""(?s)^(["'])(.*)\1$""", r"\2", " ".join(words)))

    def _having(self, written: str) -> Flags:
        item = written if written in self._panel.items else self._spellings.get(fold(written))
        if item is None:
            near = get_close_matches(fold(written), self._spellings)
            hint = f"Did you mean {self._spellings[near[0]]!r}?" if near else ""
            raise TagwellError(
                f"No user of the source has the item {written!r}. "
                + (hint or "Put quotes around an item that has and, or, not or brackets in it.")
            )
        return self._panel.having(item)

    def _take(self, sign: str) -> bool:
        if found := bool(self._tokens) and self._tokens[0].lower() == sign:
            self._tokens.popleft()
        return found

    def _unexpected(self, wanted: str) -> TagwellError:
        found = repr(self._tokens[0]) if self._tokens else "its end"
        return TagwellError(f"The target has {found} where it needs {wanted}.")
