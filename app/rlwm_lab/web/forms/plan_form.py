"""The menus of the analysis plan."""

from pydantic import ValidationError
from starlette.datastructures import FormData

from rlwm.analysis_plan import AnalysisPlan, default_model
from rlwm.common.parsing import reason
from rlwm.design import Design
from rlwm.errors import InputError
from rlwm.models.catalog import BUILT_IN, FitSettings, find_model
from rlwm.models.parameters import SMALLEST_EFFECT
from rlwm.variables import GROUP, Variable
from rlwm.variables.terms import Factor, factors, names_in
from rlwm_lab.services.results.own_models import Installed, Offer, parameters_of

Offered = dict[str, dict[str, str]]


def models(
    design: Design, fitted: FitSettings, plan: AnalysisPlan, installed: Installed
) -> Offered:
    """What can be the primary model, each with its parameters' meanings. The default is first."""
    default = default_model(design)
    with_suffixes = Offer.of(find_model(default.partition("+")[0])).forms
    offered = {}
    for name in filter(
        None, [default, *with_suffixes, *fitted.models_for(design), plan.primary_model]
    ):
        if (base := name.partition("+")[0]) in BUILT_IN:
            offered[name] = parameters_of(name)
        elif own := installed.offers.get(base):
            offered[name] = own.forms.get(name) or own.forms[base]
    return offered


def shapes(plan: AnalysisPlan) -> dict[str, str]:
    """The plan's terms that are a curve or a slope within one group, by their number's name."""
    last = {term: factors(term)[-1] for term in plan.terms}
    return {f.name: term for term, f in last.items() if f.is_squared or factors(term)[0].level}


def shapes_of(groups: Variable | None, name: str, chosen: str) -> dict[str, str]:
    """The terms that a number can be, each with its words."""
    offered = {name: "a straight line", str(Factor(name, is_squared=True)): "a curve"}
    for level in groups.levels if groups else ():
        offered[f"{Factor(GROUP, level)}:{name}"] = f"a straight line, only in {level}"
    return {chosen: chosen} | offered if chosen not in offered else offered


def read(form: FormData, offered: Offered) -> AnalysisPlan:
    def texts(field: str) -> list[str]:
        return [str(value).strip() for value in form.getlist(field)]

    def number(field: str, per: float = 1) -> float | None:
        typed = str(form.get(field, "")).strip()
        try:
            return float(typed) / per if typed else None
        except ValueError:
            raise InputError(f'"{typed:.40}" is not a number.') from None

    model = str(form.get("primary_model") or next(iter(offered)))
    if model not in offered:
        raise InputError(f"{model:.60} is not among the models that can be the primary one here.")
    pairs = [pair for pair in zip(texts("first"), texts("second"), strict=False) if any(pair)]
    if any("" in pair or pair[0] == pair[1] for pair in pairs):
        raise InputError("An interaction needs two different terms.")
    # An interaction cannot be read without the effects that it is made of.
    names = [*texts("term"), *(name for pair in pairs for name in pair)]
    terms = [str(form.get(f"shape.{name}") or name) for name in names]
    names += [name for term in terms for name in names_in(term)]
    fields = {
        "primary_model": model,
        "terms": terms + [":".join(pair) for pair in pairs],
        "outcomes": texts("outcome"),
        "reference": {name: level for name in names if (level := form.get(f"reference.{name}"))},
        "smallest_effect": SMALLEST_EFFECT if (size := number("smallest_effect")) is None else size,
        "exclusions": {
            "min_final_accuracy": number("min_final_accuracy", 100),
            "max_missed_share": number("max_missed_share", 100),
            "min_median_rt_ms": number("min_median_rt_ms"),
            "careless": "careless" in form,
        },
    }
    try:
        return AnalysisPlan.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        name = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), "plan")
        raise InputError(f"{name.replace('_', ' ').capitalize()}: {reason(problem)}") from None
