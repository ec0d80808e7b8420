"""A made-up questionnaire with one of each kind of item, as its form is posted."""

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
