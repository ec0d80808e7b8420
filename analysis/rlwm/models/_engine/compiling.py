"""Compiling is needed once on a computer. One process does it while the others wait."""

import gc
import itertools
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from tqdm import tqdm

# Another process holds the lock for less than this if it is only loading from the cache.
_PATIENCE_S = 1
# numba makes millions of small objects. At Python's usual threshold, collecting them takes a tenth
# of the time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_functions_begun = itertools.count(1)


class _Status(event.Listener):  # type: ignore[misc]
    """A line on a terminal, which appears only if there is something to compile or to wait for."""

    def __init__(self) -> None:
        self._line: tqdm[Any] | None = None

    def show(self, text: str) -> None:
        if self._line is None:
            self._line = tqdm(bar_format="{desc}", disable=None, leave=False)
        self._line.set_description_str(text)

    def close(self) -> None:
        if self._line is not None:
            self._line.close()

    def on_start(self, _event: Any) -> None:
        number = next(_functions_begun)
        self.show(f"Compiling the models, only this once, in about 20 s: function {number}")

    def on_end(self, _event: Any) -> None:
        pass


_statuses: list[_Status] = []  # that of the outermost function, while there is one


@contextmanager
def taking_turns(cache_folder: str | None) -> Iterator[None]:
    """Hold this while a function is loaded from numba's cache, or else compiled and saved there."""
    # numba's own lock comes first, since a thread that holds it may come here for a callee.
    with global_compiler_lock, ExitStack() as stack:
        if not _statuses:
            _statuses.append(stack.enter_context(closing(_Status())))
            stack.callback(_statuses.clear)
            stack.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            stack.enter_context(event.install_listener("numba:compile", _statuses[0]))
        if cache_folder:
            lock = FileLock(Path(cache_folder, "compiling.lock"), is_singleton=True)
            # Where files cannot be locked, each process compiles for itself.
            with suppress(OSError, NotImplementedError):
                try:
                    stack.enter_context(lock.acquire(timeout=_PATIENCE_S))
                except Timeout:
                    _statuses[0].show("Waiting for another process to compile the models")
                    stack.enter_context(lock.acquire())
        yield
