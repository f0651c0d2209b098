"""What the objects that can be closed have in common."""

from __future__ import annotations

from typing import NoReturn, Self

from . import _native


class Owner:
    """Owns a handle of the C API, which makes it safe to use from any thread, open or not."""

    def __init__(self, handle: _native.Handle, parent: Owner | None) -> None:
        self._handle = handle
        # A database lives as long as anything that came from it, so that it is closed at exit.
        self._parent = parent

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"a {type(self).__name__} cannot be pickled or copied; "
            "give another process the database's path, and open it there"
        )


class Closeable(Owner):
    def close(self) -> None:
        """Later calls, and calls that are waiting, raise ClosedError. It may be closed again."""
        _native.close(self._handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
