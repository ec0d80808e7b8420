"""A numba type of eight floats that are computed together.

It is an LLVM vector, so it becomes AVX-512, AVX2 or NEON instructions as the processor allows,
and does not rely on the compiler finding a loop to vectorise. Code that uses it reads like
scalar code: `+ - * /` mix lanes with plain numbers.
"""

import math
import operator
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.misc import CPointer
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial

from rlwm.models._engine.compiling import taking_turns

WIDTH = 8
# Keeps a product of two probabilities above the smallest float.
EXP_LIMIT = 320.0

Lanes = Any


def _tail_ratio(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) * math.exp(z * z / 2) * math.sqrt(math.pi / 2)


_Function = TypeVar("_Function", bound=Callable[..., Any])
VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_EXP_NEAR_ZERO = Chebyshev.interpolate(np.exp, 8, [-0.35, 0.35]).convert(kind=Polynomial)
# The normal distribution's tail over its density, for |z| up to 9, by 4 / (4 + |z|) - 0.65.
_TAIL_RATIO = Chebyshev.interpolate(
    np.vectorize(lambda u: _tail_ratio(4 / (u + 0.65) - 4)), 15, [-0.35, 0.35]
).convert(kind=Polynomial)
_FUSE = ("contract",)
_PLAIN = (types.Number, types.Boolean)
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def checksum(*folders: Path) -> int:
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.glob("*.py")))
    is_compiled = re.compile(rb"^(@(compiled|helper|inlined)|WIDTH =|MAX_STIMULI =)", re.M).search
    return zlib.crc32(b"".join(filter(is_compiled, sources)))


def compiled(function: _Function) -> _Function:
    """Compile a function that Python calls. It is cached on disk and frees other threads."""
    # numba would not notice a change in a file that the function only calls into. It names the
    # cache after the function, so the name carries a checksum of all the compiled files.
    folders = Path(__file__).parent, Path(function.__code__.co_filename).parent
    function.__qualname__ += f"_{checksum(*folders):08x}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    # Raised when neither the package's folder nor the user's cache folder can be written.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    dispatcher.compile = taking_turns(dispatcher.stats.cache_path)(dispatcher.compile)
    return cast(_Function, dispatcher)


def awaits_compiling(function: Any) -> bool:
    """Whether a `compiled` function is missing from a cache that could hold it."""
    folder = function.stats.cache_path
    return bool(folder) and not any(Path(folder).glob(f"*{function.py_func.__qualname__}*"))


def c_function(function: Callable[[Any], None], example: tuple[Any, ...]) -> Any:
    """Compile a function of one argument, which it must `unpack` to a tuple like `example`.

    numba compiles a function anew into each one that calls it by name. A large function is
    therefore better called through its `address`, by `call_with`.
    """
    folder = cast(Any, compiled(function)).stats.cache_path
    signature = types.none(CPointer(numba.typeof(example)))
    with taking_turns(folder):
        return numba.cfunc(signature, cache=bool(folder), error_model="numpy", _nrt=False)(function)


def helper(function: _Function) -> _Function:
    """Compile a function that only compiled code calls, and that allocates no array."""
    return cast(_Function, numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """A helper for the innermost loop, where a call would spill every vector register."""
    options = {"no_cpython_wrapper": True, "_nrt": False, "forceinline": True}
    return cast(_Function, numba.njit(**options, **_OPTIONS)(function))


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def _constant(value: float) -> Any:
    return ir.Constant(VECTOR, [value] * WIDTH)


def widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if value.type == VECTOR:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_constant(0.0), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _define_operator(kind: Any, function: Any, instruction: str) -> None:
    pairs = [
        (kind, kind),
        *((kind, plain) for plain in _PLAIN),
        *((plain, kind) for plain in _PLAIN),
    ]

    def typer(left: Any, right: Any) -> Any:
        are_numbers = all(side == kind or isinstance(side, _PLAIN) for side in (left, right))
        return kind if are_numbers and kind in (left, right) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        operands = [widen(context, builder, *pair) for pair in pairs]
        return getattr(builder, instruction)(*operands, flags=_FUSE)

    type_callable(function)(lambda _context: typer)
    for pair in pairs:
        lower_builtin(function, *pair)(lower)


def define_arithmetic(kind: Any) -> None:
    """Give `+ - * /` to a numba type that is held as a vector."""
    for name, instruction in {
        "add": "fadd",
        "sub": "fsub",
        "mul": "fmul",
        "truediv": "fdiv",
    }.items():
        _define_operator(kind, getattr(operator, name), instruction)
        _define_operator(kind, getattr(operator, f"i{name}"), instruction)


define_arithmetic(_LANES)


def _elementwise(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    """An intrinsic of one argument from `emit(builder, vector)`."""

    def typer(_context: Any, value: Any) -> Any:
        def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return emit(builder, widen(context, builder, values[0], value))

        return result(value), lower

    typer.__name__ = typer.__qualname__ = emit.__name__
    return intrinsic(typer)


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=_FUSE), c, flags=_FUSE)


def _polynomial(builder: Any, coefficients: Any, x: Any) -> Any:
    """Summed in pairs (Estrin's scheme), so that the steps do not wait in line."""
    terms = [x.type([float(coefficient)] * x.type.count) for coefficient in coefficients]
    while len(terms) > 1:
        pairs, odd_one = zip(terms[::2], terms[1::2], strict=False), terms[len(terms) // 2 * 2 :]
        terms = [_multiply_add(builder, odd, x, even) for even, odd in pairs] + odd_one
        x = builder.fmul(x, x)
    return terms[0]


def _exp(builder: Any, x: Any) -> Any:
    """2ⁿ·eʳ with |r| ≤ ln(2)/2, to a relative error of 1e-12. libm's would run lane by lane."""

    def constant(value: float) -> Any:
        return x.type([value] * x.type.count)

    for comparison, limit in (("<", constant(EXP_LIMIT)), (">", constant(-EXP_LIMIT))):
        x = builder.select(builder.fcmp_ordered(comparison, x, limit), x, limit)
    # Adding 1.5·2⁵² rounds to an integer and leaves n + 1023, a float's exponent, in the low bits.
    rounder = constant(1.5 * 2**52 + 1023)
    rounded = _multiply_add(builder, x, constant(1 / math.log(2)), rounder)
    r = _multiply_add(builder, builder.fsub(rounded, rounder), constant(-math.log(2)), x)
    near_one = _polynomial(builder, _EXP_NEAR_ZERO.coef.real, r)
    integers = ir.VectorType(ir.IntType(64), x.type.count)
    exponent = builder.shl(builder.bitcast(rounded, integers), integers([52] * x.type.count))
    return builder.fmul(near_one, builder.bitcast(exponent, x.type), flags=_FUSE)


def _exp_of_two(_context: Any, x: Any, y: Any) -> Any:
    """(exp(x), exp(y)) for plain floats, at the price of one."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pair, places = ir.VectorType(ir.DoubleType(), 2)(None), [ir.IntType(32)(i) for i in (0, 1)]
        for value, place in zip(values, places, strict=True):
            pair = builder.insert_element(pair, value, place)
        pair = _exp(builder, pair)
        results = [builder.extract_element(pair, place) for place in places]
        return context.make_tuple(builder, signature.return_type, results)

    return numba.typeof((0.0, 0.0))(x, y), lower


def _log(builder: Any, x: Any) -> Any:
    """n·ln(2) + 2·artanh((m - 1) / (m + 1)) for x = 2ⁿ·m, to 1e-15. x must be positive, or NaN."""
    integers = ir.VectorType(ir.IntType(64), WIDTH)
    bits, shift = builder.bitcast(x, integers), integers([52] * WIDTH)
    root_half = builder.bitcast(_constant(math.sqrt(0.5)), integers)
    n = builder.ashr(builder.sub(bits, root_half), shift)
    m = builder.bitcast(builder.sub(bits, builder.shl(n, shift)), VECTOR)
    s = builder.fdiv(builder.fsub(m, _constant(1.0)), builder.fadd(m, _constant(1.0)))
    series = _polynomial(builder, [2 / (2 * i + 1) for i in range(9)], builder.fmul(s, s))
    n = builder.sitofp(builder.trunc(n, ir.VectorType(ir.IntType(32), WIDTH)), VECTOR)
    whole = _multiply_add(builder, n, _constant(math.log(2)), builder.fsub(x, x))
    return _multiply_add(builder, s, series, whole)


def _sqrt(builder: Any, x: Any) -> Any:
    kind, name = ir.FunctionType(VECTOR, [VECTOR]), f"llvm.sqrt.v{WIDTH}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [x])


def _tail(builder: Any, u: Any) -> Any:
    return _polynomial(builder, _TAIL_RATIO.coef.real, u)


def _extreme(comparison: str) -> Any:
    """The lesser or the greater of two, and the first if that is NaN."""

    def typer(_context: Any, x: Any, y: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            left, right = (widen(context, builder, *pair) for pair in pairs)
            return builder.select(builder.fcmp_ordered(comparison, right, left), right, left)

        return _LANES(x, y), lower

    return intrinsic(typer)


def _is_negative(builder: Any, x: Any) -> Any:
    zero = _constant(0.0)
    return builder.select(builder.fcmp_ordered("<", x, zero), _constant(1.0), zero)


def _any_negative(builder: Any, x: Any) -> Any:
    mask = builder.bitcast(builder.fcmp_ordered("<", x, _constant(0.0)), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


def _first(builder: Any, x: Any) -> Any:
    return builder.extract_element(x, ir.IntType(32)(0))


def _spread(_builder: Any, x: Any) -> Any:
    return x


exp = _elementwise(_exp)
exp_of_two = intrinsic(_exp_of_two)
log = _elementwise(_log)
sqrt = _elementwise(_sqrt)
is_negative = _elementwise(_is_negative)
any_negative = _elementwise(_any_negative, types.boolean)
first = _elementwise(_first, types.float64)
spread = _elementwise(_spread)
minimum, maximum = _extreme("<"), _extreme(">")
_tail_over_density = _elementwise(_tail)


@inlined
def normal(z: Lanes) -> tuple[Lanes, Lanes]:
    """The standard normal distribution function and density, to 1e-12."""
    density = exp(-0.5 * z * z) * (1 / math.sqrt(2 * math.pi))
    tail = density * _tail_over_density(4.0 / (4.0 + minimum(maximum(z, 0.0 - z), 9.0)) - 0.65)
    negative = is_negative(z)
    return negative * tail + (1.0 - negative) * (1.0 - tail), density


def _lane(_context: Any, x: Any, place: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return (types.float64(x, types.intp), lower) if x == _LANES else None


def _with_lane(_context: Any, x: Any, place: Any, value: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        places = ir.VectorType(ir.DoubleType(), WIDTH)([float(n) for n in range(WIDTH)])
        here = builder.fcmp_ordered("==", places, widen(_context, builder, values[1], types.intp))
        return builder.select(here, widen(_context, builder, values[2], types.float64), values[0])

    return _LANES(_LANES, types.intp, types.float64), lower


lane, with_lane = intrinsic(_lane), intrinsic(_with_lane)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(builder.bitcast(array.data, VECTOR.as_pointer()), [values[1]])


def _load(_context: Any, array: Any, row: Any) -> Any:
    """Row `row` of a contiguous float array, counted as if its shape were (n, WIDTH)."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=VECTOR)

    return _LANES(array, types.intp), lower


def _store(_context: Any, array: Any, row: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.none(array, types.intp, _LANES), lower


def _on_stack(_context: Any, count: Any) -> Any:
    """Room for a constant number of lanes, indexed like an array, until the function returns."""

    def lower(_context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        return cgutils.alloca_once(builder, VECTOR, size=count.literal_value)

    return CPointer(_LANES)(count), lower


def _floats_on_stack(_context: Any, count: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        return cgutils.alloca_once(builder, ir.DoubleType(), size=count.literal_value)

    return CPointer(types.float64)(count), lower


load = intrinsic(_load)
store = intrinsic(_store)
on_stack = intrinsic(prefer_literal=True)(_on_stack)
floats_on_stack = intrinsic(prefer_literal=True)(_floats_on_stack)


def _call_at(_context: Any, address: Any, arrays: Any, sizes: Any) -> Any:
    """Call the C function at `address` with a tuple of arrays and one of integers, for an integer.

    numba cannot cache code that takes a function as an argument, but it can this.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = ir.IntType(8).as_pointer()
        pairs = zip(signature.args[1], cgutils.unpack_tuple(builder, values[1]), strict=True)
        arguments = [
            builder.bitcast(context.make_array(kind)(context, builder, array).data, pointer)
            for kind, array in pairs
        ] + cgutils.unpack_tuple(builder, values[2])
        kind = ir.FunctionType(ir.IntType(64), [argument.type for argument in arguments])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), arguments)

    return types.int64(types.int64, arrays, sizes), lower


call_at = intrinsic(_call_at)


def _call_with(_context: Any, address: Any, arguments: Any) -> Any:
    """Call the `c_function` at `address` with a tuple of the same types as its example."""

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        held = context.data_model_manager[arguments].as_data(builder, values[1])
        pointer = cgutils.alloca_once_value(builder, held)
        kind = ir.FunctionType(context.get_value_type(types.none), [pointer.type])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), [pointer])

    return types.none(types.int64, arguments), lower


call_with = intrinsic(_call_with)


def _unpack(_context: Any, pointer: Any) -> Any:
    """The tuple that `call_with` was given. numba's own `pointer[0]` mistakes its booleans."""

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return context.unpack_value(builder, pointer.dtype, values[0])

    return pointer.dtype(pointer), lower


unpack = intrinsic(_unpack)
