"""Puts a number before a noun in a message."""


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return "1 row" or "2,000 rows". Give `plural` for a noun that does not just take an s."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"
