"""Work spread over the processor's cores."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from joblib import Parallel, delayed

from rlwm.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], jobs: int | None
) -> Iterator[_Result]:
    """Results in the order of `items`, on every core if `jobs` is None.

    The compiled code releases the interpreter's lock, so threads do what processes would, without
    a copy of numba and the trials in each.
    """
    if jobs is not None and jobs < 1:
        raise InputError("jobs must be at least 1.")
    if jobs == 1:
        return map(function, items)
    pool = Parallel(n_jobs=jobs or -1, backend="threading", return_as="generator")
    results: Iterator[_Result] = pool(delayed(function)(item) for item in items)
    return results
