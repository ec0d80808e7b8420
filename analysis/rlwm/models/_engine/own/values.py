"""Numbers and arrays that hold eight values in each place, for a lab's own loop.

A sampler or a search always asks for eight parameter vectors at once. Given these types in place
of floats and numpy arrays, the loop as the lab wrote it serves all eight in one pass. This file has
the types, their arithmetic and their indexing. They are written as machine instructions, because
in a compiled Python function, counting the references to an array takes longer than the sums.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

from rlwm.models._engine.layout import MAX_ACTIONS
from rlwm.models._engine.simd import VECTOR, WIDTH, define_arithmetic, widen

_PLAIN = (types.Integer, types.Float, types.Boolean)
_INTEGER = cgutils.intp_t


class ValueType(types.Type):
    def unify(self, _context: Any, other: Any) -> Any:
        """A variable may start as a plain number, as in `weight = 0.0`."""
        return self if isinstance(other, _PLAIN) else None


class ArrayType(types.Type):
    """It is held as `floats`, a contiguous array with a last axis for the lanes.

    With `gives_keys`, arithmetic on one of its rows gives KEYS and not a new array.
    """

    def __init__(self, ndim: int, gives_keys: bool) -> None:
        self.ndim, self.gives_keys = ndim, gives_keys
        self.floats = types.Array(types.float64, ndim + 1, "C")
        super().__init__(f"Values({ndim}d, {gives_keys})")


class KeysType(types.Type):
    """A value for each key. It needs no memory, and so cannot be changed in a single place."""

    ndim, gives_keys = 1, True


VALUE, KEYS = ValueType("Value"), KeysType("Keys")
define_arithmetic(VALUE)
register_model(ArrayType)(lambda manager, kind: manager.lookup(kind.floats))
register_model(KeysType)(
    lambda manager, _kind: manager.lookup(types.Tuple([*[VALUE] * MAX_ACTIONS, types.intp]))
)
for _kind in _PLAIN:
    lower_cast(_kind, ValueType)(
        lambda context, builder, kind, _, x: widen(context, builder, x, kind)
    )


@register_model(ValueType)
class _ValueModel(models.PrimitiveModel):
    """Packed when it is stored, because numba does not align a list's memory for vectors."""

    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)

    def get_data_type(self) -> Any:
        return ir.LiteralStructType([VECTOR], packed=True)

    def as_data(self, builder: Any, value: Any) -> Any:
        return builder.insert_value(self.get_data_type()(None), value, 0)

    def from_data(self, builder: Any, value: Any) -> Any:
        return builder.extract_value(value, 0)


def is_ours(*kinds: Any) -> bool:
    return any(isinstance(kind, ValueType | ArrayType | KeysType) for kind in kinds)


def ndim_of(kind: Any) -> int | None:
    """0 for a number, and None for what has no part in arithmetic."""
    if isinstance(kind, (ValueType, *_PLAIN)):
        return 0
    is_contiguous = isinstance(kind, types.Array) and kind.layout == "C"
    return kind.ndim if is_contiguous or is_ours(kind) else None


def result_of(*kinds: Any) -> Any:
    """The type that elementwise work on numbers and arrays of one shape gives, or None."""
    ndims = set(map(ndim_of, kinds)) - {0}
    if not is_ours(*kinds) or len(ndims) > 1 or None in ndims:
        return None
    gives_keys = any(getattr(kind, "gives_keys", False) for kind in kinds)
    ndim = ndims.pop() if ndims else 0
    return VALUE if not ndim else KEYS if ndim == 1 and gives_keys else ArrayType(ndim, gives_keys)


class Operand:
    """A number or an array in the code that is being generated."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder, self.kind, self.value = context, builder, kind, value
        self.shape = [builder.extract_value(value, MAX_ACTIONS)] if kind == KEYS else []
        if isinstance(kind, ArrayType | types.Array):
            self.array = context.make_array(getattr(kind, "floats", kind))(context, builder, value)
            self.shape = cgutils.unpack_tuple(builder, self.array.shape)[: kind.ndim]
        self.size = reduce(builder.mul, self.shape, _INTEGER(1))

    def address(self, n: Any) -> Any:
        return self.builder.gep(self.builder.bitcast(self.array.data, VECTOR.as_pointer()), [n])

    def at(self, n: Any) -> Any:
        """The nth element, counted through all rows. A number is the same for every n."""
        context, builder, kind = self.context, self.builder, self.kind
        if isinstance(kind, ArrayType):
            return builder.load(self.address(n), align=8, typ=VECTOR)
        if isinstance(kind, types.Array):
            number = context.unpack_value(builder, kind.dtype, builder.gep(self.array.data, [n]))
            return widen(context, builder, number, kind.dtype)
        if kind != KEYS:
            return widen(context, builder, self.value, kind)
        found = builder.extract_value(self.value, 0)
        for key in range(1, MAX_ACTIONS):
            is_key = builder.icmp_signed("==", n, _INTEGER(key))
            found = builder.select(is_key, builder.extract_value(self.value, key), found)
        return found

    def refuse_if(self, condition: Any) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.context.call_conv.return_user_exc(self.builder, ValueError)

    def require_shape_of(self, other: "Operand") -> None:
        for ours, theirs in zip(self.shape, other.shape, strict=False):
            self.refuse_if(self.builder.icmp_signed("!=", ours, theirs))

    def fill(self, element: Callable[[Any], Any]) -> None:
        with cgutils.for_range(self.builder, self.size) as loop:
            self.builder.store(element(loop.index), self.address(loop.index), align=8)

    def overwrite(self, source: "Operand", element: Callable[[Any], Any]) -> None:
        builder = self.builder
        self.require_shape_of(source)
        if isinstance(source.kind, ArrayType):
            # Going element by element would be wrong if the source were this array, shifted.
            ours, theirs = self.address(_INTEGER(0)), source.address(_INTEGER(0))
            starts_later = builder.icmp_unsigned(">", ours, theirs)
            overlaps = builder.icmp_unsigned("<", ours, source.address(source.size))
            self.refuse_if(builder.and_(starts_later, overlaps))
        self.fill(element)

    def made_like(self, kind: Any, element: Callable[[Any], Any]) -> Any:
        """A new value of this shape."""
        context, builder = self.context, self.builder
        if kind == VALUE:
            return element(None)
        if kind == KEYS:
            last = builder.sub(self.size, _INTEGER(1))
            self.refuse_if(builder.icmp_unsigned(">=", last, _INTEGER(MAX_ACTIONS)))
            keys = context.get_value_type(KEYS)(None)
            for key in range(MAX_ACTIONS):
                is_there = builder.icmp_signed("<", _INTEGER(key), self.size)
                n = builder.select(is_there, _INTEGER(key), last)
                keys = builder.insert_value(keys, element(n), key)
            return builder.insert_value(keys, self.size, MAX_ACTIONS)
        signature = kind.floats(types.UniTuple(types.intp, kind.ndim + 1))
        shape = cgutils.pack_array(builder, [*self.shape, _INTEGER(WIDTH)])
        made = context.compile_internal(builder, _allocate, signature, [shape])
        Operand(context, builder, kind, made).fill(element)
        return made


def _allocate(shape: Any) -> Any:
    return np.empty(shape)


def operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Operand]:
    return [Operand(context, builder, *pair) for pair in zip(signature.args, values, strict=True)]


def define_elementwise(function: Any, n_arguments: int, in_place: Any = None) -> None:
    """Extend a function of values to arrays of one shape, or to arrays and numbers."""

    def applied(parts: list[Operand]) -> Callable[[Any], Any]:
        context, builder = parts[0].context, parts[0].builder
        kinds = [VALUE] * len(parts)
        signature = context.typing_context.resolve_function_type(function, kinds, {})
        of_values = context.get_function(
            context.typing_context.resolve_value_type(function), signature
        )
        return lambda n: of_values(builder, [part.at(n) for part in parts])

    def into_new(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = operands(context, builder, signature, values)
        shaped = next(part for part in parts if part.shape)
        shaped.require_shape_of(parts[-1])
        return shaped.made_like(signature.return_type, applied(parts))

    def into_first(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = operands(context, builder, signature, values)
        parts[0].overwrite(parts[1], applied(parts))
        context.nrt.incref(builder, signature.args[0], values[0])
        return values[0]

    def new_type(*kinds: Any) -> Any:
        return result_of(*kinds) if any(map(ndim_of, kinds)) else None

    typers = {1: lambda x: new_type(x), 2: lambda x, y: new_type(x, y)}
    type_callable(function)(lambda _context: typers[n_arguments])
    arrays, everything = (
        (ArrayType, KeysType),
        (ArrayType, KeysType, types.Array, ValueType, *_PLAIN),
    )
    pairs = {(x, y) for x in arrays for y in everything} | {(ValueType, types.Array)}
    both_ways = pairs | {(y, x) for x, y in pairs}
    for kinds in both_ways if n_arguments == 2 else [(kind,) for kind in arrays]:
        lower_builtin(function, *kinds)(into_new)
    if in_place:
        type_callable(in_place)(
            lambda _context: lambda x, y: x if isinstance(x, arrays) and new_type(x, y) else None
        )
        for kind in everything:
            lower_builtin(in_place, ArrayType, kind)(into_first)
            lower_builtin(in_place, KeysType, kind)(into_new)


for _name in ("add", "sub", "mul", "truediv"):
    define_elementwise(getattr(operator, _name), 2, getattr(operator, f"i{_name}"))


def _part_type(array: Any, index: Any) -> Any:
    """What whole numbers and slices pick from an array, if that is contiguous."""
    parts = list(index) if isinstance(index, types.BaseTuple) else [index]
    if not isinstance(array, ArrayType | KeysType) or len(parts) > array.ndim:
        return None
    n_taken = sum(isinstance(part, types.Integer) for part in parts)
    if n_taken == array.ndim:
        return VALUE
    if array == KEYS or not all(isinstance(part, types.Integer) for part in parts[:n_taken]):
        return None
    is_contiguous = all(types.unliteral(part) == types.slice2_type for part in parts[n_taken:])
    return ArrayType(array.ndim - n_taken, array.gives_keys) if is_contiguous else None


def _position(array: Operand, kind: Any, index: Any) -> Any:
    """The element that whole numbers pick. As in numpy, a negative one counts from the end."""
    context, builder, position = array.context, array.builder, _INTEGER(0)
    is_tuple = isinstance(kind, types.BaseTuple)
    kinds, parts = (kind, cgutils.unpack_tuple(builder, index)) if is_tuple else ([kind], [index])
    for length, part_kind, part in zip(array.shape, kinds, parts, strict=True):
        n = context.cast(builder, part, part_kind, types.intp)
        n = builder.select(cgutils.is_neg_int(builder, n), builder.add(n, length), n)
        array.refuse_if(builder.icmp_unsigned(">=", n, length))
        position = builder.add(builder.mul(position, length), n)
    return position


def _view(array: Operand, kind: Any, index: Any) -> Operand:
    """A new reference to the part that an index picks."""
    context, builder, part = array.context, array.builder, _part_type(array.kind, kind)
    pick = context.get_function(operator.getitem, part.floats(array.kind.floats, kind))
    view = Operand(context, builder, part, pick(builder, [array.value, index]))
    for ours, whole in zip(view.shape[:0:-1], array.shape[::-1], strict=False):
        array.refuse_if(builder.icmp_signed("!=", ours, whole))  # a part of each row has gaps
    return view


def _getitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = Operand(context, builder, signature.args[0], values[0])
    if signature.return_type == VALUE:
        return array.at(_position(array, signature.args[1], values[1]))
    return _view(array, signature.args[1], values[1]).value


def _setitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, _, source = operands(context, builder, signature, values)
    if _part_type(*signature.args[:2]) == VALUE:
        position = _position(array, signature.args[1], values[1])
        builder.store(source.at(None), array.address(position), align=8)
    else:
        view = _view(array, signature.args[1], values[1])
        view.overwrite(source, source.at)
        context.nrt.decref(builder, view.kind, view.value)
    return context.get_dummy_value()


def _setitem_type(array: Any, index: Any, source: Any) -> Any:
    part = _part_type(array, index) if isinstance(array, ArrayType) else None
    return types.none if part and ndim_of(source) in (0, ndim_of(part)) else None


def _len(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return operands(context, builder, signature, values)[0].shape[0]


type_callable(operator.getitem)(lambda _context: _part_type)
type_callable(operator.setitem)(lambda _context: _setitem_type)
type_callable(len)(lambda _context: lambda x: types.intp if is_ours(x) and ndim_of(x) else None)
lower_builtin(operator.setitem, ArrayType, types.Any, types.Any)(_setitem)
for _kind in (ArrayType, KeysType):
    lower_builtin(operator.getitem, _kind, types.Any)(_getitem)
    lower_builtin(len, _kind)(_len)


@intrinsic
def as_value(_context: Any, x: Any) -> Any:
    return VALUE(x), lambda context, builder, _, values: widen(context, builder, values[0], x)


def converter(convert: Callable[[Any], Any]) -> Any:
    """A compiled function between an array and its floats, from one between their types."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.nrt.incref(builder, signature.args[0], values[0])
        return values[0]

    return intrinsic(lambda _context, array: (convert(array)(array), lower))
