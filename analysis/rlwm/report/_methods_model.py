"""The paragraphs of the methods draft on the primary model: its equations, bounds and priors."""

from rlwm.common.words import listing
from rlwm.models.catalog import Model, find_model
from rlwm.models.population import PopulationFit
from rlwm.models.population.prior import SCALE_WIDTH
from rlwm.report.wording import Cell, Table, number
from rlwm.results import Results


def model_paragraph(fit: PopulationFit) -> list[str]:
    model = find_model(fit.model)
    ranges = [
        f"{name} ({model.parameter(name).low:g} to {model.parameter(name).high:g})"
        for name in fit.parameters
    ]
    fixed = listing(f"{name} at {value:g}" for name, value in model.fixed.items())
    ordered = [f"{lesser} could not exceed {greater}" for greater, lesser in _orders(model, fit)]
    return [
        f"Model {model.name} is after {model.source}.",
        f"[Describe the equations of {model.code}.]" if model.own else _choice(model),
        "" if model.own else _learning(model),
        _extensions() if model.extended else "",
        _race() if model.races else "",
        "Log RT was Student's t with 7 degrees of freedom, scale rt_scale, and location "
        "rt_intercept + rt_set_size·ln(set size) + rt_uncertainty·(1 − p), less rt_repeat where "
        "the picture repeated. All RTs above 0 were fitted, outliers included."
        if model.rt
        else "",
        "A test choice had probability (1 − noise)·softmax(test_beta·Q) + noise/n."
        if model.test and not model.own
        else "",
        f"The free parameters and their bounds were {listing(ranges)}.",
        f"We fixed {fixed}." if fixed else "",
        f"In every session, {listing(ordered)}." if ordered else "",
        "A parameter that is not named here was 0." if model.races or model.test else "",
    ]


def _orders(model: Model, fit: PopulationFit) -> list[tuple[str, str]]:
    endings = [name.removeprefix(f"{model.family_of(name)}_") for name in fit.parameters]
    return model.orders([int(ending) for ending in endings if ending.isdecimal()], [])


def _name_of(model: Model, target: str) -> str:
    """The model's parameter that sets this input of the recurrence, or nothing."""
    return next((name for name in sorted(model.families) if target in model.targets(name)), "")


def _choice(model: Model) -> str:
    slow = "a habit" if model.habit else "RL"
    sticky = " + stickiness·previous" if "stickiness" in model.families else ""
    beta = "beta" if "beta" in model.families else f"{model.beta:g}"
    policy = f"softmax(β(Q{sticky}))"
    said = [f"For each picture and each of the n keys, {slow} held a value Q"]
    if model.has_wm:
        policy = f"w·softmax(β(W{sticky})) + (1 − w)·{policy}"
        said[0] += " and working memory (WM) a value W"
    if "noise" in model.families:
        policy = f"(1 − noise)·[{policy}] + noise/n"
    said[0] += ", which began each block at 1/n."
    said.append(f"A key was chosen with probability p = {policy}, with β = {beta}.")
    said += (
        ["Here, previous was 1 for the last trial's key and 0 for the others."] if sticky else []
    )
    if model.has_wm:
        limit = "·min(1, capacity/set size)" if "capacity" in model.families else ""
        said.append(f"The weight of WM was w = {_name_of(model, 'weight')}{limit}.")
    if model.dynamic_weight:
        said.append(
            "After good feedback it became e/(e + (1 − w)·pQ), with e = w·(w·pW + (1 − w)/n), "
            "where pQ and pW were the two softmax probabilities of the chosen key."
        )
    return " ".join(said)


def _learning(model: Model) -> str:
    heeded = "·(1 − perseveration)" if "perseveration" in model.families else ""
    decays = {"Q": _name_of(model, "rl_decay"), "W": model.has_wm and _name_of(model, "wm_decay")}
    said = [
        f"After each trial, every {value} moved toward 1/n by the share {name}."
        for value, name in decays.items()
        if name
    ]
    if "initial_bias" in model.families:
        said.append("A picture's first key got Q = 1/n + initial_bias·(1 − 1/n).")
    if rate := _name_of(model, "learning_rate"):
        expected = "w·W − (1 − w)·Q" if model.coupled else "Q"
        bad = "where δ < 0" if model.coupled else "after bad feedback"
        bad_rate = (_name_of(model, "negative_learning_rate") or rate) + heeded
        said.append(
            f"With feedback r of 1 or 0, the chosen key's Q rose by {rate}·δ, with "
            f"δ = {'1' if model.habit else 'r'} − {expected}"
            + (f"; {bad} the rate was {bad_rate}." if bad_rate != rate else ".")
        )
    else:
        said.append("Q did not learn.")
    if model.has_wm:
        rate = _name_of(model, "wm_learning_rate") or "1"
        bad_rate = _name_of(model, "wm_negative_learning_rate") or rate
        bad_rate = (bad_rate + (heeded if model.wm_perseverates else "")).removeprefix("1·")
        said.append(
            f"Its W moved toward the feedback r at the rate {rate}"
            + (f", or {bad_rate} after bad feedback." if bad_rate != rate else ".")
        )
    return " ".join(said)


def _extensions() -> str:
    return (
        "The following additions are those of wmh_extended, which is RLWM Lab's own and "
        "unpublished. A picture last seen g trials ago had the weight w + wm_focus·(1 − w)/2^(g "
        "− 1). Q and W were multiplied by exp(−error_carryover·E), where E began each block at 0 "
        "and moved by 1/8 toward 1 − r on each trial of a picture that had been rewarded. Each "
        "key's logit fell by key_spillover times the sum of its outcomes (+1 or −1) for other "
        "pictures, each halved for every trial since the next. For a new picture, the key first "
        "tried for the last new one gained guess_repetition. For a rewarded picture, the share "
        "swap_share of noise went to the last rewarded keys of the block's pictures, in "
        "proportion to the trials since each was seen."
    )


def _race() -> str:
    return (
        "Each key then had a linear ballistic accumulator, with a start uniform up to "
        "start_range, a drift SD of 0.1, and a mean drift of drift_scale·p/H, where H was the "
        "entropy in bits of the block's mean policy. A trial's likelihood was the density of its "
        "key reaching threshold first at RT − 150 ms, and at least 1e-5. W decayed after it was "
        "written."
    )


def prior_sentences(fit: PopulationFit) -> str:
    return (
        "With each parameter's prior centre m and scale s as in the table of priors, its mean was "
        "normal around m with SD min(3s, 1.5), and each effect normal around 0 with SD min(2s, "
        "1.5), for a level or for one SD of a number. Each covariance was S·V·S, with S "
        f"log-normal around s (s/√2 with repeated sessions) with SD {SCALE_WIDTH:g}, and V "
        f"inverse Wishart with {len(fit.parameters) + 3} degrees of freedom around 0.7 times the "
        "prior's correlations between people, and none within."
    )


def priors(analysis: Results) -> Table:
    spread = analysis.population.spread.to_dict("records") if analysis.population else []
    rows: list[list[Cell | str]] = [
        [row["parameter"], number(row["prior_mean"]), number(row["prior_sd"])] for row in spread
    ]
    return Table("Priors, on the logit scale", ["Parameter", "Centre m", "Scale s"], rows)
