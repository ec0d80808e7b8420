"""Give a lab's own loop the trials and parameters of eight lanes, in the types of `values`."""

import math
from types import ModuleType
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload,
    register_model,
)

from rlwm.models import own
from rlwm.models._engine.own.functions import array_makers, typed
from rlwm.models._engine.own.values import VALUE, as_value, define_elementwise, ndim_of
from rlwm.models._engine.simd import VECTOR, any_negative, exp, maximum, spread


class RowType(types.Type):
    """A trial, or its parameters. `names` are values in a row of memory, and the rest is plain."""

    def __init__(self, names: tuple[str, ...], plain: Any) -> None:
        self.names, self.plain = names, plain
        super().__init__(f"Row({names}, {plain})")


register_model(RowType)(
    lambda manager, kind: models.StructModel(
        manager, kind, [("plain", types.voidptr), ("values", types.CPointer(types.float64))]
    )
)


@infer_getattr
class _RowFields(AttributeTemplate):
    key = RowType

    def generic_resolve(self, row: RowType, name: str) -> Any:
        return VALUE if name in row.names else self.context.resolve_getattr(row.plain, name)


def _place(context: Any, builder: Any, kind: RowType, row: Any, name: str) -> Any:
    start = cgutils.create_struct_proxy(kind)(context, builder, row).values
    values = builder.bitcast(start, VECTOR.as_pointer())
    return cgutils.gep(builder, values, kind.names.index(name))


@lower_getattr_generic(RowType)
def _get(context: Any, builder: Any, kind: RowType, row: Any, name: str) -> Any:
    if name in kind.names:
        return builder.load(_place(context, builder, kind, row, name), align=8, typ=VECTOR)
    plain = cgutils.create_struct_proxy(kind)(context, builder, row).plain
    plain = builder.bitcast(plain, context.get_value_type(kind.plain))
    return context.get_getattr(kind.plain, name)(context, builder, kind.plain, plain, name)


@lower_setattr_generic(RowType)
def _set(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    builder.store(values[1], _place(context, builder, signature.args[0], values[0], name), align=8)


def row_maker(names: tuple[str, ...]) -> Any:
    """A compiled function of a record, or None, and of floats that outlive the row it gives."""

    def make(_context: Any, plain: Any, floats: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            row = cgutils.create_struct_proxy(signature.return_type)(context, builder)
            row.plain = builder.bitcast(values[0], cgutils.voidptr_t)
            row.values = context.make_array(floats)(context, builder, values[1]).data
            return row._getvalue()

        return RowType(names, plain)(plain, floats), lower

    return intrinsic(make)


def _bounded_exp(x: Any) -> Any:
    """The engine's fast exponential, which is exact for the arguments that a softmax has."""


# The second term passes on a NaN, which `exp` does not.
overload(_bounded_exp, jit_options={"forceinline": True})(
    lambda x: (lambda x: as_value(exp(x)) + 0.0 * x) if x == VALUE else None
)
define_elementwise(_bounded_exp, 1)


@typed
def _softmax(values: Any, beta: Any = 1.0) -> Any:
    def softmax(values: Any, beta: Any = 1.0) -> Any:
        logits, most = values * as_value(beta), spread(-math.inf)
        for key in range(len(logits)):
            most = maximum(most, logits[key])
        logits -= as_value(most)
        odds = _bounded_exp(logits)
        odds *= 1.0 / odds.sum()
        return odds

    return softmax if ndim_of(values) == 1 else None


@typed
def _respond(trial: Any, probabilities: Any) -> Any:
    """Of a person's own choices. What is wrong with the probabilities is found lane by lane."""

    def respond(trial: Any, probabilities: Any) -> Any:
        if len(probabilities) != trial.n_actions:
            raise ValueError
        total, is_negative = as_value(0.0), False
        for key in range(trial.n_actions):
            total += probabilities[key]
            is_negative |= any_negative(probabilities[key] + own.ROUNDING)
        if is_negative or any_negative(own.SUM_TOLERANCE**2 - (total - 1) * (total - 1)):
            raise ValueError
        chosen = probabilities[trial._action] + 0.0 * total  # NaN if any is
        trial._likelihood = as_value(maximum(chosen, own.LEAST_LIKELIHOOD))
        return trial._action, trial._feedback

    return respond if ndim_of(probabilities) == 1 else None


def _stand_ins(gives_keys: bool) -> dict[int, object]:
    makers, numpy = array_makers(gives_keys), ModuleType("numpy")
    vars(numpy).update(vars(np) | makers)
    replaced: list[tuple[object, object]] = [
        (getattr(np, name), maker) for name, maker in makers.items()
    ]
    replaced += [(np, numpy), (own.softmax, _softmax), (own.respond, _respond)]
    return {id(thing): stand_in for thing, stand_in in replaced}


# What global names stand for, by their `id`: first in the faster way, which fewer loops allow.
STAND_INS = (_stand_ins(gives_keys=True), _stand_ins(gives_keys=False))
