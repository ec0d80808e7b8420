"""A study in a few words and figures."""

from functools import lru_cache

from rlwm.common.words import counted
from rlwm.design import PRESETS, Design
from rlwm.plan import draw_plan
from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.domain.progress import Progress
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.domain.steps import AnyStep
from rlwm_lab.domain.time_estimates import minutes_left

PRESET_NAMES = {
    "weydmann2023": "Weydmann et al. 2023",
    "collins2018": "Collins 2018",
    "collins_frank2018": "Collins & Frank 2018",
    "collins_frank2012": "Collins & Frank 2012",
    "collins2014": "Collins et al. 2014, for patients",
    "master2020": "Master et al. 2020, for children",
    "mcdougle2021": "McDougle & Collins 2021, unreliable feedback",
    "gain_loss": "Gains and losses",
    "short": "Short",
}


def design_name(design: Design) -> str:
    """A preset keeps its name on a tablet, and for another age."""
    kept = {"responses": design.responses, "for_children": design.for_children}
    for preset, name in PRESET_NAMES.items():
        if PRESETS[preset].model_copy(update=kept) == design:
            return name
    return "Own design"


def describe(design: Design, procedure: Procedure) -> str:
    fewest, most = design.learning_trials
    trials = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    blocks = counted(len(design.set_sizes), "block")
    length = f"about {minutes(design, procedure)} minutes in all"
    return ", ".join([blocks, f"{trials} learning trials", length, *audience(design)])


def audience(design: Design) -> list[str]:
    """Who takes part and on what, as far as that is not adults at a keyboard."""
    devices = {"keys": [], "touch": ["on a tablet"], "either": ["on a computer or a tablet"]}
    ages = ["with a guardian’s consent"] if design.for_children else []
    return [*devices[design.responses], *ages]


def minutes(design: Design, procedure: Procedure) -> int:
    """The board's estimate for a session that is just beginning, as a round figure."""
    estimate = _minutes(design, tuple(procedure.steps_for(design)))
    return estimate if estimate < 15 else 5 * round(estimate / 5)


@lru_cache(maxsize=256)
def _minutes(design: Design, steps: tuple[AnyStep, ...]) -> int:
    # Which pictures they are makes no difference to the time.
    blanks = {str(number): [""] * size for number, size in enumerate(design.category_sizes)}
    plan = draw_plan(design.model_copy(update={"conditions": (), "bonus": None}), 0, blanks)
    snapshot = Snapshot(plan=plan, procedure=Procedure(steps=steps))
    return minutes_left(snapshot, 0, Progress())
