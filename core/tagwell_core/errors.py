"""The errors that are shown to a user without a traceback."""


class TagwellError(Exception):
    """Says what failed, the likely cause, and the fix or the valid choices."""

    exit_status = 1


class TooLittleText(TagwellError):
    """Discovery or distilling has too little to work on, which on a schedule is no failure."""

    exit_status = 3


def check_format(found: object, supported: int, what: str) -> None:
    """Refuse stored data whose format version this release does not know."""
    if found != supported:
        raise TagwellError(
            f"{what} has format {found!r}, but this release reads format {supported}. "
            "If a newer Tagwell wrote it, upgrade Tagwell."
        )
