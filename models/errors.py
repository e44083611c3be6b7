"""The one error that is shown to a user without a traceback."""


class TagwellError(Exception):
    """Says what failed, the likely cause, and the fix or the valid choices."""


def check_format(found: object, supported: int, what: str) -> None:
    """Refuse stored data whose format version this release does not know."""
    if found != supported:
        raise TagwellError(
            f"{what} has format {found!r}, but this release reads format {supported}. "
            "If a newer Tagwell wrote it, upgrade Tagwell."
        )
