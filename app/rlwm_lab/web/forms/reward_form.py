"""The parts of the design form that stay folded: the feedback rule, conditions and the bonus."""

import re

from starlette.datastructures import FormData

from rlwm.task.bonus import Bonus
from rlwm.task.feedback import FeedbackRule
from rlwm_lab.web.forms import fields

FIELDS = ("feedback_rule", "conditions", "bonus")
TITLES = {name: field.title for name, field in FeedbackRule.model_fields.items() if "_" in name}
_OF_RULE = ("good_if_right", "good_if_wrong", "good_points", "bad_points", "double_shares")


def read(form: FormData) -> dict[str, object]:
    """The design's `FIELDS`, not yet checked."""
    rows = fields.rows(form, *(f"condition_{name}" for name in ("name", "categories", *_OF_RULE)))
    conditions = [
        {
            "name": name,
            "categories": [
                category.strip() for category in categories.split("\n") if category.strip()
            ],
        }
        | _rule(*rule)
        for name, categories, *rule in rows
    ]
    rule = _rule(*(fields.text(form, f"rule_{name}") for name in _OF_RULE))
    bonus = {
        name: typed for name in Bonus.model_fields if (typed := fields.text(form, f"bonus_{name}"))
    }
    return {
        # The page hides the design's own rule while there are conditions.
        "feedback_rule": {} if conditions else rule,
        "conditions": conditions,
        "bonus": bonus if "basis" in bonus else None,
    }


def _rule(if_right: str, if_wrong: str, good: str, bad: str, doubles: str) -> dict[str, object]:
    rule = {
        "good_if_right": if_right,
        "good_if_wrong": if_wrong,
        "points": [points for points in (good, bad) if points],
        "double_shares": _shares(doubles),
    }
    return {name: typed for name, typed in rule.items() if typed}


def _shares(typed: str) -> list[str]:
    """0,5 is a half, and so is the last of 0.2,0.5."""
    return re.findall(r"[^\s,;]+", re.sub(r"(?<![\d.])0,(?=\d+(?![\d.]))", "0.", typed))
