"""The one error that a user's file or request raises."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class ResultError(Exception):
    """A file cannot be read, or does not hold what was asked for."""


class NotInResult(ResultError, KeyError):
    """A group, dataset or column is absent."""

    def __str__(self) -> str:
        return str(self.args[0])


def not_among(name: str, known: Iterable[str], where: str) -> NotInResult:
    names = list(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"It has: {', '.join(names)}."
    return NotInResult(f"{where} has no {name!r}. {advice}")


@contextmanager
def reading(path: object) -> Iterator[None]:
    """h5py reports damage inside a file through any of these errors."""
    try:
        yield
    except ResultError:
        raise
    except (OSError, KeyError, RuntimeError, ValueError, TypeError, IndexError) as error:
        if re.search("checksum|filter returned failure", str(error)):
            raise ResultError(f"{path} is damaged: a checksum fails ({error})") from error
        raise ResultError(f"{path} is damaged, or has been closed: {error}") from error
