"""The functions of numpy and Python that a lab's own loop may use on the types of `values`.

A loop that needs others does not compile with those types, and is run one lane at a time instead.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload, overload_attribute, overload_method

from rlwm.models._engine.own.values import (
    ArrayType,
    KeysType,
    ValueType,
    as_value,
    converter,
    define_elementwise,
    is_ours,
    ndim_of,
)
from rlwm.models._engine.simd import WIDTH, first, lane, spread, with_lane

_OPTIONS: dict[str, Any] = {
    "jit_options": {"forceinline": True, "error_model": "numpy", "boundscheck": True},
    "strict": False,
}
_floats = converter(lambda array: array.floats)


def typed(choose: Any) -> Any:
    """A function for compiled code alone. It gets its arguments' types, and gives their code."""
    overload(choose, **_OPTIONS)(choose)
    return choose


def array_makers(gives_keys: bool) -> dict[str, Callable[..., Any]]:
    """What stands in for numpy's ways to make an array. One of whole numbers stays numpy's."""
    wrapped = converter(lambda floats: ArrayType(floats.ndim - 1, gives_keys))

    def holds_floats(dtype: Any) -> bool:
        named = getattr(
            dtype, "typing_key", getattr(dtype, "dtype", getattr(dtype, "value", dtype))
        )
        return named in (None, types.none, float, types.float64)

    @typed
    def empty(shape: Any, dtype: Any = None) -> Any:
        if not holds_floats(dtype):
            return lambda shape, dtype=None: np.empty(shape, dtype)
        if isinstance(shape, types.Integer):
            return lambda shape, dtype=None: wrapped(np.empty((shape, WIDTH)))
        return lambda shape, dtype=None: wrapped(np.empty((*shape, WIDTH)))

    @typed
    def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
        def filled(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
            array = empty(shape, dtype)
            array[:] = fill_value
            return array

        if isinstance(fill_value, types.Integer | types.Boolean):
            return lambda shape, fill_value, dtype=None: np.full(shape, fill_value, dtype)
        return filled

    @typed
    def zeros(shape: Any, dtype: Any = None) -> Any:
        return lambda shape, dtype=None: full(shape, 0.0, dtype)

    @typed
    def ones(shape: Any, dtype: Any = None) -> Any:
        return lambda shape, dtype=None: full(shape, 1.0, dtype)

    @typed
    def array(numbers: Any) -> Any:
        def listed(numbers: Any) -> Any:
            made = empty(len(numbers))
            for n in range(len(numbers)):
                made[n] = numbers[n]
            return made

        is_ours = isinstance(getattr(numbers, "dtype", None), ValueType | types.Float)
        return listed if is_ours else lambda numbers: np.array(numbers)

    return {"empty": empty, "full": full, "zeros": zeros, "ones": ones, "array": array}


def _of_two_numbers(function: Any, code: Any) -> None:
    def choose(x: Any, y: Any) -> Any:
        return code if is_ours(x, y) and ndim_of(x) == ndim_of(y) == 0 else None

    overload(function, **_OPTIONS)(choose)


def _define_binary(function: Any) -> None:
    def lane_by_lane(x: Any, y: Any) -> Any:
        xs, ys = spread(x), spread(y)
        for n in range(WIDTH):
            xs = with_lane(xs, n, function(lane(xs, n), lane(ys, n)))
        return as_value(xs)

    _of_two_numbers(function, lane_by_lane)


def _define_unary(function: Any) -> None:
    def lane_by_lane(x: Any) -> Any:
        xs = spread(x)
        for n in range(WIDTH):
            xs = with_lane(xs, n, function(lane(xs, n)))
        return as_value(xs)

    overload(function, **_OPTIONS)(lambda x: lane_by_lane if isinstance(x, ValueType) else None)
    define_elementwise(function, 1)


def _define_comparison(function: Any) -> None:
    def agreed(x: Any, y: Any) -> Any:
        """The lanes cannot take different branches, so it fails unless they agree."""
        xs, ys = spread(x), spread(y)
        answer = function(first(xs), first(ys))
        for n in range(1, WIDTH):
            if function(lane(xs, n), lane(ys, n)) != answer:
                raise ValueError
        return answer

    _of_two_numbers(function, agreed)


def _define_reduction(name: str, combine: Any) -> None:
    def of_row(array: Any) -> Any:
        result = array[0]
        for n in range(1, len(array)):
            result = combine(result, array[n])
        return result

    def choose(array: Any) -> Any:
        return of_row if is_ours(array) and ndim_of(array) == 1 else None

    overload(getattr(np, name), **_OPTIONS)(choose)
    for kind in (ArrayType, KeysType):
        overload_method(kind, name, **_OPTIONS)(choose)


for _function in (operator.pow, operator.ipow, min, max, np.minimum, np.maximum):
    _define_binary(_function)
define_elementwise(operator.pow, 2, operator.ipow)
for _function in (np.minimum, np.maximum):
    define_elementwise(_function, 2)
for _function in (operator.neg, abs, np.abs, np.exp, np.log, np.sqrt, np.tanh):
    _define_unary(_function)
for _function in (math.exp, math.log, math.sqrt, math.tanh):
    _define_unary(_function)
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    _define_comparison(getattr(operator, _name))
for _name, _function in {"sum": operator.add, "max": np.maximum, "min": np.minimum}.items():
    _define_reduction(_name, _function)


@overload_attribute(ArrayType, "shape", **_OPTIONS)
def _shape(array: Any) -> Any:
    return lambda array: _floats(array).shape[:-1]


@overload_method(ArrayType, "copy", **_OPTIONS)
def _copy(array: Any) -> Any:
    kind = array
    wrapped = converter(lambda _floats: kind)
    return lambda array: wrapped(_floats(array).copy())


@overload_method(ArrayType, "fill", **_OPTIONS)
def _fill(array: Any, x: Any) -> Any:
    def fill(array: Any, x: Any) -> None:
        array[:] = x

    return fill
