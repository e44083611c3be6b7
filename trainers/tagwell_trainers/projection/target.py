"""Parses a target audience: an item, or items joined by and, or, not and brackets."""

import re
from collections import deque
from difflib import get_close_matches

from tagwell_core.errors import TagwellError
from tagwell_core.text import fold
from tagwell_trainers.projection.panel import Flags, Panel

MAX_LENGTH = 4000
MAX_DEPTH = 30
TOKEN = re.compile(r"""[()]|"[^"]*"|'[^']*'(?![^\s()])|[^\s()]+""")
OPERATORS = ("and", "or", "not", "(", ")")


class Target:
    """A parsed target expression. `members` says which users of the panel are in it."""

    def __init__(self, panel: Panel, expression: str) -> None:
        if len(expression) > MAX_LENGTH:
            raise TagwellError(f"A target may have {MAX_LENGTH:,} characters.")
        self._panel = panel
        self._spellings = {
            fold(name): item for item, name in panel.names.items() if item in panel.items
        }
        self._spellings |= {fold(item): item for item in panel.items}
        is_one_item = fold(expression) in self._spellings
        self._tokens = deque(
            [f'"{expression.strip()}"'] if is_one_item else TOKEN.findall(expression)
        )
        self.members = self._parse_or(0)
        if self._tokens:
            raise self._unexpected("and, or or the end")

    def _parse_or(self, depth: int) -> Flags:
        members = self._parse_and(depth)
        while self._accept("or"):
            members = members | self._parse_and(depth)
        return members

    def _parse_and(self, depth: int) -> Flags:
        members = self._parse_term(depth)
        while self._accept("and"):
            members = members & self._parse_term(depth)
        return members

    def _parse_term(self, depth: int) -> Flags:
        if depth > MAX_DEPTH:
            raise TagwellError(f"A target may be nested {MAX_DEPTH} deep.")
        if self._accept("not"):
            return ~self._parse_term(depth + 1)
        if self._accept("("):
            members = self._parse_or(depth + 1)
            if not self._accept(")"):
                raise self._unexpected("a closing bracket")
            return members
        words = []
        while self._tokens and self._tokens[0].lower() not in OPERATORS:
            words.append(self._tokens.popleft())
        if not words:
            raise self._unexpected("an item")
        return self._having(re.sub(r"""(?s)^(["'])(.*)\1$""", r"\2", " ".join(words)))

    def _having(self, name: str) -> Flags:
        """Return the users who have the named item, or raise an error with a suggestion."""
        item = name if name in self._panel.items else self._spellings.get(fold(name))
        if item is None:
            suggestions = get_close_matches(fold(name), self._spellings)
            hint = f"Did you mean {self._spellings[suggestions[0]]!r}?" if suggestions else ""
            raise TagwellError(
                f"No user of the source has the item {name!r}. "
                + (hint or "Put quotes around an item that has and, or, not or brackets in it.")
            )
        return self._panel.having(item)

    def _accept(self, operator: str) -> bool:
        """Consume the next token if it is this operator, and return whether it was."""
        matches = bool(self._tokens) and self._tokens[0].lower() == operator
        if matches:
            self._tokens.popleft()
        return matches

    def _unexpected(self, expected: str) -> TagwellError:
        actual = repr(self._tokens[0]) if self._tokens else "its end"
        return TagwellError(f"The target has {actual} where it needs {expected}.")
