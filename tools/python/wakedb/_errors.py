"""The exceptions. Each stands for a few of the library's error codes."""


class Error(Exception):
    """Every failure that wakedb reports. `code` is the library's name for it, such as "busy"."""

    # Tracebacks then give the name by which a program catches it.
    __module__ = "wakedb"
    code = "failed"

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "wakedb"


class InvalidArgumentError(Error, ValueError):
    """A bad row, key or query, an unknown table, or something that is over a limit."""


class SchemaError(Error):
    """A mistake in a schema, or one that does not fit the database's."""


class NotFoundError(Error):
    """There is no such database or revision. A missing row is None instead."""


class ConflictError(Error):
    """An insert met a row, `if_revision` was wrong, or a unique value was taken."""


class BusyError(Error):
    """Another handle rules this out for now."""


class TimedOutError(BusyError, TimeoutError):
    """Another writer or instance did not make way in time."""


class MisuseError(Error):
    """A write inside a write or through a read-only handle, or a handle from before a fork."""


class ClosedError(MisuseError):
    """The object or its database was closed, or the transaction has ended."""


class StorageError(Error):
    """The disk failed or is full, or the files are damaged or of a later format."""


class OutcomeUnknownError(StorageError):
    """A sync failed, so the commit may or may not turn out to be there."""


class HistoryError(Error):
    """The position does not come from this database's history, or is no longer kept."""


class TrimmedError(HistoryError):
    """That past is gone. `floor` is the lowest revision that can still be read."""

    floor = 0


BY_CODE: dict[str, type[Error]] = {
    "invalid_argument": InvalidArgumentError,
    "limit_exceeded": InvalidArgumentError,
    "invalid_schema": SchemaError,
    "schema_mismatch": SchemaError,
    "not_found": NotFoundError,
    "not_a_database": NotFoundError,
    "already_exists": ConflictError,
    "conflict": ConflictError,
    "unique_violation": ConflictError,
    "busy": BusyError,
    "timed_out": TimedOutError,
    "misuse": MisuseError,
    "read_only": MisuseError,
    "closed": ClosedError,
    "io": StorageError,
    "no_space": StorageError,
    "damaged": StorageError,
    "unsupported_format": StorageError,
    "outcome_unknown": OutcomeUnknownError,
    "other_history": HistoryError,
    "trimmed": TrimmedError,
}
