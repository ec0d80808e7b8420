"""The global names that a lab's own loop uses: its helpers, its constants and numpy."""

from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
import numba

OPTIONS = {"boundscheck": True, "error_model": "numpy"}


def _codes(code: CodeType) -> Iterator[CodeType]:
    """Its own, and that of the functions and comprehensions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def rebound(function: Callable[..., Any], stand_ins: Mapping[int, object]) -> FunctionType:
    """A copy that sees stand-ins for the globals of these ids, and can call its file's helpers."""
    names = {name: stand_ins.get(id(thing), thing) for name, thing in function.__globals__.items()}

    def copy(original: Any) -> FunctionType:
        code, defaults = original.__code__, original.__defaults__
        return FunctionType(code, names, argdefs=defaults, closure=original.__closure__)

    for name, thing in names.items():
        helper = getattr(thing, "py_func", thing) if numba.extending.is_jitted(thing) else thing
        if isinstance(helper, FunctionType) and helper.__globals__ is function.__globals__:
            names[name] = numba.njit(**OPTIONS)(copy(helper))
    return copy(function)


def fingerprint(function: Callable[..., Any]) -> str:
    """Changes with anything that compiled code would freeze, in this file or in another."""
    seen: set[tuple[int, ...]] = set()

    def parts(thing: Any, used: tuple[str, ...]) -> Iterator[object]:
        thing = thing.py_func if numba.extending.is_jitted(thing) else thing
        if not isinstance(thing, FunctionType | ModuleType):
            yield thing if not callable(thing) else getattr(thing, "__name__", None)
        elif isinstance(thing, ModuleType):
            yield thing.__name__, getattr(thing, "__version__", None)
            if (id(thing), hash(used)) not in seen and not hasattr(thing, "__version__"):
                seen.add((id(thing), hash(used)))
                for name in filter(vars(thing).__contains__, used):
                    yield from parts(vars(thing)[name], used)
        elif (id(thing),) not in seen:
            seen.add((id(thing),))
            codes = list(_codes(thing.__code__))
            used = tuple(name for code in codes for name in code.co_names)
            for code in codes:
                constants = [value for value in code.co_consts if not isinstance(value, CodeType)]
                yield code.co_code, code.co_names, code.co_varnames, repr(constants)
            cells = [cell.cell_contents for cell in thing.__closure__ or ()]
            named = [thing.__globals__[name] for name in used if name in thing.__globals__]
            for inner in (*named, *cells, *(thing.__defaults__ or ())):
                yield from parts(inner, used)

    return str(joblib.hash(list(parts(function, ()))))
