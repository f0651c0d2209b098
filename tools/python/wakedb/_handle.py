"""What the objects that can be closed have in common."""

from __future__ import annotations

import threading
from typing import NoReturn, Self

from . import _native


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.open_transactions: set[Owner] = set()


this_thread = _ThisThread()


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


def close_slow_handle(handle: _native.Handle) -> None:
    """Closes a handle that may wait for a reconciler's functions, or for another writer."""
    # Only the main thread hears signals. One that is writing must do the closing itself, so that
    # the library can tell that it would wait for itself.
    if threading.current_thread() is threading.main_thread() and not this_thread.open_transactions:
        _native.close_hearing_signals(handle)
    else:
        _native.close(handle)
