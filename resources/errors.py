"""The errors that users see as one sentence, with no traceback."""

import errno


class UserError(Exception):
    """Something that the user can put right. Trying again unchanged will not help."""


class UnavailableError(Exception):
    """A service, a model or the disk is out of reach. Trying again may help."""


class WorkerError(Exception):
    """A bug of ours, or a broken installation, showed in a worker process. Its note holds the traceback."""


def describe(error: BaseException) -> tuple[str, bool] | None:
    """A failure as a sentence, and whether trying again may help. None if unforeseen."""
    from sqlalchemy.exc import DatabaseError, InterfaceError, OperationalError

    match error:
        case UserError() | UnavailableError():
            return str(error), isinstance(error, UnavailableError)
        case WorkerError():
            return str(error), False
        case OperationalError() | InterfaceError():
            return database_failure(" ".join(map(str, getattr(error.orig, "args", ())))), True
        case DatabaseError() if type(error) is DatabaseError:  # which is how SQLite tells of a damaged file
            return f"The database is damaged: {error.orig}. Restore a backup.", False
        case Exception(__cause__=Exception() as cause) if type(error).__name__ == "DagsterMySQLException":
            return describe(cause)
        case Exception() if type(error).__module__ == "botocore.exceptions":  # which only the s3 extra brings
            return f"The archive failed: {error}.", True
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            place = f"of {error.filename} " if error.filename else ""
            return f"The disk {place}is full. Free some space, and run the same command again.", True
        case OSError():
            return f"{error.filename or 'A file or connection'}: {error.strerror or error}.", True
    return None


def database_failure(cause: str) -> str:
    """A driver's words as a sentence. SQLite has two ways to tell of a full disk, and neither says so plainly."""
    if "disk is full" in cause or "disk I/O error" in cause:
        return f"The home's disk is full or failing ({cause}). Free some space, and run the same command again."
    return f"The database failed: {cause}"
