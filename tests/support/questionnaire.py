"""A made-up questionnaire with one of each kind of item, as its form is posted."""

from rlwm_lab.domain.questionnaires import Questionnaire
from rlwm_lab.domain.steps import Debrief, Learning, Welcome
from rlwm_lab.domain.steps.questionnaire import Survey
from rlwm_lab.services.studies.item_table import read_items
from rlwm_lab.services.studies.scale_lines import read_scale
from tests.support.participant import TINY

ITEMS = """name,text,subscale,reversed,check,min,max,alert
rested,"I felt rested, on the whole.",energy,yes,,,,
worn,I felt worn out.,energy,,,,,
awake,Choose “Often” here.,,,2,,,
dark,I had <b>dark</b> thoughts.,,,,,,2 3
sleep,How many hours did you sleep?,,,,0,24,
"""
FORM = {
    "name": "mood",
    "title": "Your week",
    "instructions": "Think of the last seven days.",
    "scale": "0 = Never\n1 = Sometimes\n2 = Often\n3 = Always",
    "items": ITEMS,
    "max_missing_percent": 34,
    "may_skip": "on",
    "support": "You can ring the lab at any time.",
}


def post_questionnaire(pi, study, editing="", files=None, **changes):
    path = f"/studies/{study.id}/settings/steps/questionnaire"
    return pi.post(path, params={"name": editing}, data=FORM | changes, files=files)


def asking_study(lab, **options):
    """Its questionnaire follows consent. Answers 2 and 3 to the fourth item are marked."""
    content = Questionnaire(
        name="mood",
        scale=read_scale(FORM["scale"]),
        items=read_items("items.csv", ITEMS.encode()),
        may_skip=True,
    )
    steps = [Welcome(), Survey(questionnaire="mood"), Learning(), Debrief()]
    return lab.new_study(TINY, steps=steps, questionnaires=[content], **options)


def item_records(wire, *answers):
    """The answers to the first items, in order."""
    return [
        wire.record("item", questionnaire="mood", trial=place, answer=answer, rt_ms=900)
        for place, answer in enumerate(answers, start=1)
    ]
