"""Whose fault it is when a manifest's expressions can't be filled in."""

from collections.abc import Iterator
from contextlib import contextmanager

from tercet.errors import TercetError


@contextmanager
def blaming_the_input() -> Iterator[None]:
    """The expressions passed when the manifest loaded, so what fails now is the value that they read."""
    try:
        yield
    except TercetError as cause:
        if cause.code != "INVALID_PLAN":
            raise
        raise cause.recoded("INVALID_INPUT") from None
