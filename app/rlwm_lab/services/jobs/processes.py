"""Processes for heavy work, which can be killed and which give their memory back.

`ProcessPoolExecutor` cannot kill one task, and neither it nor Pebble streams a result.
"""

import ctypes
import faulthandler
import gc
import importlib
import multiprocessing
import os
import pkgutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import IO, Any, TypeVar

from sqlalchemy.exc import OperationalError

from rlwm.errors import InputError
from rlwm_lab.errors import NotFound, NotReady
from rlwm_lab.logs import start_logging
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database

T = TypeVar("T")
File = tuple[str, bytes]  # its name and content

LOOK_EVERY_S = 0.5
PIECE_BYTES = 1_000_000
# Work that has taken this long has probably left its process large.
RETIRED_AFTER_S = 10
# On Linux the libraries are imported once and shared. Elsewhere each process imports its own.
# Sharing needs a socket in the temporary folder, and a socket's path may have only 107 bytes.
_SHARES = sys.platform == "linux" and len(os.fsencode(tempfile.gettempdir())) <= 70
_CONTEXT: Any = multiprocessing.get_context("forkserver" if _SHARES else "spawn")
# A process that shares them starts at once, so a second idle one is not worth its memory.
KEPT_IDLE = 1 if _SHARES else 2
_USUAL_PRIORITY = ThreadPoolExecutor(1)


class Failed(Exception):
    """An unforeseen error in a process, or its death. A note has the traceback."""


class TooSlow(Exception):
    pass


@dataclass(frozen=True)
class Installation:
    """What a function that runs in a process is given first."""

    settings: Settings
    database: Database


@dataclass(frozen=True)
class _Child:
    process: BaseProcess
    pipe: Any

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class Processes:
    """Functions are named as `module:function`, so that the caller need not import them."""

    def __init__(self, settings: Settings, preload: str, at_once: int = 100) -> None:
        self._turns = threading.Semaphore(at_once)
        self._settings = settings
        self._preload = preload
        self._idle: list[_Child] = []
        self._lock = threading.Lock()

    def keep_one_ready(self) -> None:
        """Returns once it is ready, which on a new server includes compiling the models."""
        with self._lock:
            if self._idle:
                return
        child = self._start()
        with self._lock:
            self._idle.append(child)

    def call(self, function: str, *arguments: object, **options: Any) -> Any:
        [result] = self.stream(function, *arguments, **options)
        return result

    def stream(
        self,
        function: str,
        *arguments: object,
        files: Sequence[tuple[str, IO[bytes]]] | None = None,
        limit_s: float | None = None,
        watch: Callable[[], None] = lambda: None,
    ) -> Generator[Any, None, None]:
        """What the function yields or returns. Closing this, or an error in `watch`, kills it.

        `files` go over in pieces, and come before its other arguments as a list of `File`.
        """
        with self._turns:
            yield from self._run(function, arguments, files, limit_s, watch)

    def _run(
        self,
        function: str,
        arguments: tuple[object, ...],
        files: Sequence[tuple[str, IO[bytes]]] | None,
        limit_s: float | None,
        watch: Callable[[], None],
    ) -> Iterator[Any]:
        child, began, is_free = self._take(), time.monotonic(), False
        try:
            names = None if files is None else [name for name, _ in files]
            child.pipe.send((function, arguments, names, limit_s))
            for _, file in files or ():
                while piece := file.read(PIECE_BYTES):
                    child.pipe.send_bytes(piece)
                child.pipe.send_bytes(b"")
            while not is_free:
                while not child.pipe.poll(LOOK_EVERY_S):
                    if limit_s and time.monotonic() - began > limit_s:
                        raise TooSlow
                    watch()
                kind, value = child.pipe.recv()
                is_free = kind != "item"
                if kind == "error":
                    raise value
                if kind == "item":
                    yield value
        except (EOFError, ConnectionError):
            raise Failed("Its process died, perhaps for lack of memory.") from None
        finally:
            with self._lock:
                is_small = time.monotonic() - began < RETIRED_AFTER_S
                if is_kept := is_free and is_small and len(self._idle) < KEPT_IDLE:
                    self._idle.append(child)
            if not is_kept:
                child.end()

    def _take(self) -> _Child:
        with self._lock:
            self._idle = [child for child in self._idle if child.process.is_alive()]
            if self._idle:
                return self._idle.pop()
        return self._start()

    def _start(self) -> _Child:
        """Wait until it has loaded its libraries, so that no time limit runs meanwhile."""
        if _SHARES:
            _CONTEXT.set_forkserver_preload([__name__, self._preload])
        ours, theirs = _CONTEXT.Pipe()
        arguments = (self._settings, self._preload, theirs)
        process = _CONTEXT.Process(target=_serve, args=arguments, daemon=True)
        process.start()
        theirs.close()
        child = _Child(process, ours)
        try:
            ours.recv()
        except (EOFError, ConnectionError):
            child.end()
            raise Failed("Its process died as it started, perhaps for lack of memory.") from None
        return child


def end_with_parent() -> None:
    def wait(parent: BaseProcess) -> None:
        parent.join()
        os._exit(0)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=wait, args=(parent,), daemon=True).start()


def giving_way(work: Callable[[], T]) -> T:
    """Run at a lower priority, on Linux, where that is a thread's own.

    What is stored afterwards has the usual one, as participants wait for its lock.
    """

    def lowered() -> T:
        if sys.platform == "linux":
            os.nice(5)
        return work()

    at_usual_priority(lambda: None)  # starts its thread, which would inherit the lower priority
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(lowered).result()


def at_usual_priority(work: Callable[..., T], *arguments: object) -> T:
    """For a write in the midst of work that gives way. A starved thread must not hold the lock."""
    return _USUAL_PRIORITY.submit(work, *arguments).result()


def _serve(settings: Settings, preload: str, pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    end_with_parent()
    start_logging()
    importlib.import_module(preload)
    gc.set_threshold(100_000)  # by default, reading rows would start one collection after another
    here = Installation(settings, Database(settings))
    with suppress(EOFError, ConnectionError), Path(os.devnull).open("wb") as nowhere:
        pipe.send("ready")
        while True:
            function, arguments, names, limit_s = pipe.recv()
            if names is not None:
                arguments = ([(n, b"".join(iter(pipe.recv_bytes, b""))) for n in names], *arguments)
            if limit_s:  # a compiled loop that never ends would outlive a killed parent
                faulthandler.dump_traceback_later(2 * limit_s + 10, exit=True, file=nowhere)
            for message in _answers(here, function, arguments):
                pipe.send(message)
            faulthandler.cancel_dump_traceback_later()
            del arguments
            _give_memory_back()


def _give_memory_back() -> None:
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)  # glibc keeps what has been freed


def _answers(
    here: Installation, function: str, arguments: tuple[object, ...]
) -> Iterator[tuple[str, object]]:
    try:
        result = pkgutil.resolve_name(function)(here, *arguments)
        for item in result if isinstance(result, Iterator) else [result]:
            yield "item", item
    except InputError as error:
        yield "error", InputError(str(error))
    except (NotFound, NotReady, OperationalError) as error:
        yield "error", error
    except Exception as error:
        failed = Failed(f"{type(error).__name__}: {error}")
        failed.add_note(traceback.format_exc())
        yield "error", failed
    else:
        yield "done", None
