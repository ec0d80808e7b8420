"""A faster `softmax` and `respond` for a loop that runs one parameter vector at a time.

Making an array for every softmax takes longer than the rest of a trial. So these hold a key in
each lane. Lanes need no memory, and mix by + - * / as arrays do. A loop that does anything else
with them does not compile, and gets the plain functions. Lanes beyond the keys hold NaN.
"""

import math
from typing import Any

from rlwm.models import own
from rlwm.models._engine.layout import Floats
from rlwm.models._engine.simd import WIDTH, Lanes, exp, inlined, lane, spread, with_lane


@inlined
def _softmax(values: Floats, beta: float = 1.0) -> Lanes:
    logits, most, total = spread(0.0), -math.inf, 0.0
    unused = spread(math.nan)
    for key in range(min(len(values), WIDTH)):
        logits, most = with_lane(logits, key, beta * values[key]), max(most, beta * values[key])
        # `exp` does not pass on a NaN, so this does.
        unused = with_lane(unused, key, 0.0 if beta * values[key] < math.inf else math.nan)
    odds = exp(logits - most) + unused
    for key in range(min(len(values), WIDTH)):
        total += lane(odds, key)
    return odds * (1.0 / total)


@inlined
def _respond(trial: Any, probabilities: Lanes) -> Any:
    if not math.isnan(lane(probabilities, trial.n_actions)):
        raise ValueError
    p = probabilities
    return own.settle(trial, (lane(p, 0), lane(p, 1), lane(p, 2), lane(p, 3)))


# What global names stand for, by their `id`: first these, and else the plain functions.
STAND_INS: tuple[dict[int, object], ...] = (
    {id(own.softmax): _softmax, id(own.respond): _respond},
    {},
)
