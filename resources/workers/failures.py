"""Tell whether a failure in a parser is the file's, the machine's or ours."""

import errno
import traceback
from collections.abc import Sequence
from pathlib import Path

from resources.errors import UnavailableError, UserError, WorkerError

EXHAUSTED = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE)


def classify(error: Exception, arguments: Sequence[object]) -> Exception:
    """The error that a worker reports in place of this one, which it caught."""
    if isinstance(error, UserError):
        return UserError(str(error))
    if type(error) is OSError and error.errno in EXHAUSTED:
        return UnavailableError(f"A parser could not work: {error.strerror}.")
    what = f"{type(error).__name__}: {getattr(error, 'strerror', None) or error!s:.200}"
    if not _is_ours(error) and not _is_broken_installation(error, arguments):
        return UserError(f"it is damaged or unreadable ({what})")
    files = "".join(f" on {argument.name}" for argument in arguments if isinstance(argument, Path))
    bug = WorkerError(f"eventalign itself failed{files} ({what}). Once that is fixed, run `eventalign retry`.")
    bug.add_note("".join(traceback.format_exception(error)))
    return bug


def _is_broken_installation(error: Exception, arguments: Sequence[object]) -> bool:
    """Whether a library or a file of the installation could not be opened."""
    if type(error) is OSError and "shared object" in str(error):
        return True
    unopened = type(error) in (FileNotFoundError, PermissionError) and getattr(error, "filename", None)
    return bool(unopened) and str(unopened) not in map(str, (a for a in arguments if isinstance(a, Path)))


def _is_ours(error: Exception) -> bool:
    """Go by where the error was raised, since deep in a parser a damaged file can cause any type of error."""
    if isinstance(error, ImportError | NameError):
        return True
    if isinstance(error, OSError | RecursionError | MemoryError) or type(error).__module__ != "builtins":
        return False
    _, *frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))  # the first is the worker's own loop
    packages = [frame.f_globals.get("__name__", "").partition(".")[0] for frame in frames]
    ours = [package == packages[0] or package == "resources" or package.endswith("_assets") for package in packages]
    # A compiled function that is called wrongly has a frame of its own.
    return any(ours[-2 if isinstance(error, TypeError) else -1 :])
