"""The effects again, with one choice changed at a time: the model, who counts, the priors."""

from dataclasses import dataclass, replace

import pandas as pd

from rlwm.analysis._question import Coded
from rlwm.analysis._study import Study
from rlwm.errors import InputError
from rlwm.models.catalog import PROBABILISTIC, find_model
from rlwm.models.population.formula import UnusableTerm
from rlwm.models.suitability import unsuitable
from rlwm.robustness import EVERYONE, HELD_OUT_MARGIN, UNFLAGGED, WIDER_PRIORS

# The accounts that a reviewer would ask about, whichever models the study has chosen to fit.
_RIVALS = ("rlwm_2018", "rlwm_2024", "wmh_2024", "wmh_extended")
PRIOR_WIDENING = 2


@dataclass(frozen=True)
class Variation:
    name: str
    model: str
    coded: Coded
    prior_width: float = 1


def of_sample(study: Study) -> list[Variation]:
    """Those that change who counts or the terms, and so apply to model-free measures too."""
    if not study.coded.products:
        return []
    quality = study.checks.quality.set_index("participant")
    is_flagged = ~quality["meets_criterion"].astype(bool) | quality["careless_at_trial"].notna()
    counted = study.persons.index
    choices = {
        EVERYONE: (pd.Index(study.finished["participant"].unique()), []),
        UNFLAGGED: (counted.difference(quality.index[is_flagged]), []),
        **{f"with {name} as a term": (counted, [name]) for name in study.other_confounds},
    }
    found = []
    for name, (labels, added) in choices.items():
        try:
            coded = study.recoded(labels, added)
        except InputError as error:
            cause = error.cause if isinstance(error, UnusableTerm) else error
            study.notes.append(f'The variation "{name}" cannot be estimated. {cause}')
            continue
        if added or not coded.rows["participant"].equals(study.coded.rows["participant"]):
            found.append(Variation(name, study.question.model, coded))
    return found


def of_model(study: Study, fitted: list[str]) -> list[Variation]:
    """The other `fitted` models, and for any effects the rivals, `+rt` and wider priors too."""
    primary = find_model(study.question.model)
    same, names = Variation(WIDER_PRIORS, primary.name, study.coded, PRIOR_WIDENING), list(fitted)
    if study.coded.products:
        rivals = PROBABILISTIC if unsuitable(_RIVALS[0], study.finished) else _RIVALS
        names += [name for name in rivals if find_model(name).families & primary.families]
        if primary.rt:
            names.append(primary.name.replace("+rt", ""))
        elif "+rt" in primary.suffixes and not unsuitable(f"{primary.name}+rt", study.finished):
            names.append(find_model(f"{primary.name}+rt").name)
    others = [name for name in dict.fromkeys(names) if name != primary.name]
    found = [replace(same, name=name, model=name, prior_width=1) for name in others]
    return [*found, same] if study.coded.products else found


def counts(model: str, study: Study, held_out: pd.Series) -> bool:
    """Whether a model is a fair alternative to the primary one.

    Response times bring motor noise into the parameters of choice, so adding them is only shown.
    Where held-out prediction is lacking, nothing speaks against a model.
    """
    primary, other = find_model(study.question.model), find_model(model)
    if other.choice_model == primary.choice_model:
        return primary.rt or not other.rt
    if (other.has_rts and not primary.has_rts) or unsuitable(model, study.finished):
        return False
    gap = held_out.get(other.choice_model, float("nan")) - held_out.get(
        primary.choice_model, float("nan")
    )
    return other.races == primary.races and not gap > HELD_OUT_MARGIN
