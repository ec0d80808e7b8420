import re

import numpy as np
import pytest

from rlwm.errors import InputError
from rlwm_lab.domain.questionnaires import Questionnaire
from rlwm_lab.services.results.scores import cronbach_alpha
from rlwm_lab.services.studies.item_table import items_text, read_items
from rlwm_lab.services.studies.scale_lines import read_scale, scale_text
from rlwm_lab.tables.studies import Study
from tests.support.downloads import Downloads
from tests.support.participant import TINY
from tests.support.questionnaire import FORM, ITEMS, asking_study, item_records, post_questionnaire
from tests.support.staff import staff_client
from tests.support.supervision import Participant


def made(table=ITEMS, **settings):
    items = read_items("items.csv", table.encode())
    return Questionnaire(name="mood", scale=read_scale(FORM["scale"]), items=items, **settings)


def test_scores_reverse_prorate_and_leave_checks_and_numbers_out():
    answers = {"rested": 0, "worn": 2, "awake": 1, "dark": 1, "sleep": 7.5}
    assert made().scores(answers) == {"total": 6, "energy": 5, "sleep": 7.5, "checks_failed": 1}
    assert made(scoring="mean").scores(answers)["energy"] == 2.5
    lacking = made(max_missing_percent=34).scores(answers | {"worn": None, "awake": 2})
    assert lacking == {"total": 6, "energy": None, "sleep": 7.5, "checks_failed": 0}
    assert made(max_missing_percent=33).scores(answers | {"worn": None})["total"] is None
    assert set(made().scores({}).values()) == {None}


@pytest.mark.parametrize(("loading", "truth"), [(0, 0), (1, 0.8)])
def test_alpha_is_the_reliability_of_parallel_items(loading, truth):
    rng = np.random.default_rng(0)
    answers = loading * rng.normal(size=(4000, 1)) + rng.normal(size=(4000, 4))
    assert cronbach_alpha(answers.tolist()) == pytest.approx(truth, abs=0.05)
    assert cronbach_alpha([[1, 1]] * 5) is cronbach_alpha([[1], [2], [3]]) is None


def test_a_scale_reads_however_its_numbers_are_set_off():
    typed = read_scale("0 - Never\n1. Sometimes\n2) Often\n3,Always")
    assert typed == read_scale(FORM["scale"])
    with pytest.raises(InputError, match="1-2 days"):
        read_scale("1-2 days")


def test_a_table_reads_alike_from_a_spreadsheet_and_from_its_own_page():
    items = made().items
    assert read_items("", items_text(items).encode()) == items
    pasted = "My scale\n\nItem\tQuestion\tReverse\n1\tCalm, mostly\tTRUE\n\n2\tTense\t\n"
    read = [(item.name, item.text, item.reversed) for item in made(pasted).items]
    assert read == [("q1", "Calm, mostly", True), ("q2", "Tense", False)]
    assert made("text\nCalm, mostly\nTense\n").items[0].text == "Calm, mostly"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("text,revrsed\nCalm,yes", 'a column "revrsed"'),
        ("text,reversed\nCalm,maybe", "row 2: reversed is"),
        ("text,reversed\nCalm,1\nTense,-1", "row 3: .* key of 1 and −1"),
        ("text,alert\nCalm,7", "has no answer 7"),
        ("text,min\nHours,0", "both a min and a greater max"),
        ("text,min,max\nSteps,0,1.000", "thousands"),
        ("name,text\na,Calm\nA,Tense", 'Two items have the name "a"'),
        ("text,subscale\nCalm,total", "Two scores"),
        ("text,check,subscale\nCalm,1,a", "attention check"),
        ("text\n" + "Calm\n" * 201, "1 to 200"),
        ("text,subscale\n" + "".join(f"Calm,s{n}\n" for n in range(51)), "50 subscales"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(table, cause):
    with pytest.raises(InputError, match=cause):
        made(table).check()


@pytest.mark.slow
def test_answers_are_scored_by_the_version_that_each_session_had(lab):
    study = lab.new_study(TINY)
    files = Downloads(lab, study)
    assert "items.csv" not in files.pi.get(f"{files.path}/downloads").text
    post_questionnaire(
        files.pi, study, files={"file": ("i.csv", ITEMS)}, items="", store="true"
    ).raise_for_status()
    assert "are named" in post_questionnaire(files.pi, study, name="Mood").json()["message"]
    steps = {"step_kind": ["questionnaire", "learning", "questionnaire"]}
    steps |= {
        "step_start": ["itself"] * 3,
        "step_url": [""] * 3,
        "step_questionnaire": ["mood"] * 3,
    }
    files.pi.post(f"{files.path}/settings/steps", data=steps).raise_for_status()
    spanish = {"language": "es", "text:question_mood.item.worn": "Agotado"}
    files.pi.post(f"{files.path}/settings/texts", data=spanish).raise_for_status()
    *early, late = lab.invite(study, 5)
    lab.play(early)
    changed = ITEMS.replace("energy,yes", "energy,").replace("worn out", "tired")
    post_questionnaire(
        files.pi, study, "mood", items=changed, if_reworded="delete"
    ).raise_for_status()
    lab.play([late])

    sessions, items = files.table("sessions").set_index("participant"), files.table("items")
    assert len(items) == 5 * 2 * 5
    for label, answers in items.groupby("questionnaire"):
        wide = answers.pivot(index="participant", columns="item", values="answer")
        keyed = (3 - wide.rested).where(wide.index != late.participant, wide.rested)
        assert list(sessions[f"{label}_total"]) == list(keyed + wide.worn + wide.dark)
    assert set(items.questionnaire) == {"mood", "mood_2"}
    assert set(sessions.mood_checks_failed) == {0}
    old, new = sessions.questions_version.unique()
    scales = files.table("scales").query("score == 'mood_total'").set_index("questions_version")
    assert scales.n_people.to_dict() == {old: 4, new: 1}
    files.report_with(late.participant)
    alphas = files.table("summary").set_index("participant").mood_total_alpha
    expected = sessions.questions_version.map(scales.cronbach_alpha)
    np.testing.assert_allclose(alphas, expected[alphas.index], rtol=1e-4)
    wordings = files.table("questions").query("question == 'mood.worn'").wording
    assert list(wordings) == ["I felt worn out.", "I felt tired."]
    assert lab.rows(Study, id=study.id)[0].procedure.texts["es"].keys() <= {"consent"}

    removal = f"{files.path}/settings/steps/questionnaire/remove?name=mood"
    files.pi.post(removal).raise_for_status()
    assert "items.csv" in files.pi.get(f"{files.path}/downloads").text
    assert files.table("sessions").mood_total.notna().all()


@pytest.mark.parametrize("pasted", ["text\n{}", "name\ttext\na\t{}", "name,text\na,{}"])
def test_a_pasted_item_keeps_its_quotation_marks(sqlite_lab, pasted):
    study, item = sqlite_lab.new_study(), '"Why me?" I kept asking'
    post_questionnaire(staff_client(sqlite_lab), study, items=pasted.format(item))
    [saved] = sqlite_lab.rows(Study, id=study.id)[0].procedure.questionnaires
    assert saved.items[0].text == item


def test_rewording_an_item_deletes_its_translation_only_if_the_pi_says_so(sqlite_lab):
    study, pi = sqlite_lab.new_study(), staff_client(sqlite_lab)
    post_questionnaire(pi, study).raise_for_status()
    texts = f"/studies/{study.id}/settings/texts"
    [field] = re.findall('name="(text:[^"]*worn)"', pi.get(f"{texts}?questionnaire=mood").text)
    form = {"language": "es", "questionnaire": "mood", field: "Agotado"}
    pi.post(texts, data=form).raise_for_status()

    def is_translated_after(word, **choice):
        answer = post_questionnaire(pi, study, "mood", items=ITEMS.replace("out.", word), **choice)
        return answer.is_success, "Agotado" in str(sqlite_lab.rows(Study, id=study.id)[0].procedure)

    assert is_translated_after("down.") == (False, True)
    assert is_translated_after("down.", if_reworded="keep") == (True, True)
    assert is_translated_after("in.", if_reworded="delete") == (True, False)


@pytest.mark.slow
def test_ten_long_questionnaires_make_no_huge_page(sqlite_lab):
    study, pi = sqlite_lab.new_study(), staff_client(sqlite_lab)
    items = "text\n" + "".join(f"{n} {'long ' * 190}\n" for n in range(200))
    for letter in "abcdefghij":
        post_questionnaire(pi, study, name=f"scale{letter}", items=items).raise_for_status()
    for page in ("steps", "texts", "texts?questionnaire=scalea"):
        assert len(pi.get(f"/studies/{study.id}/settings/{page}").content) < 1_000_000, page


THREE = "name,text,reversed\na,Rain,\nb,No rain,yes\nc,Snow,\n"


def total(scale, *answers):
    items, options = read_items("", THREE.encode()), read_scale(scale)
    assert read_scale(scale_text(options)) == options
    content = Questionnaire(name="q", scale=options, items=items, max_missing_percent=34)
    content.check()
    assert all(map(content.accepts, items, answers))
    return content.scores(dict(zip("abc", answers, strict=True)))["total"]


@pytest.mark.parametrize(
    "lines",
    [
        "99 = Prefer not to say",
        "99 = Não sei\n98 = Não se aplica",
        "-9 = Don’t know\n99 = N/A",
        "99 = Pass (not scored)",
        "88 = Skipped\n99 = Missing",
    ],
)
def test_an_answer_that_is_none_counts_as_missing(lines):
    scale = f"{FORM['scale']}\n{lines}"
    assert [total(scale, *given) for given in ([2, 2, 2], [99, 0, 3], [99] * 3)] == [5, 9, None]


@pytest.mark.parametrize("line", ["9 = Pass", "4 = Not applicable"])
def test_the_pi_is_asked_where_that_is_in_doubt(line):
    with pytest.raises(InputError, match="may stand for a missing answer"):
        read_scale(f"{FORM['scale']}\n{line}")
    assert read_scale(f"{FORM['scale']}\n{line} (scores {line[0]})")[-1].is_scored


@pytest.mark.parametrize(
    "scale", ["1 = No\n2 = Don't know\n3 = Yes", "-1\n0\n1", "0\n1\n2\n5", "5\n6\n7\n8\n9"]
)
def test_an_ordinary_scale_is_in_no_doubt(scale):
    assert all(option.is_scored for option in read_scale(scale))


def test_answers_can_share_a_score():
    assert total("1 = Agree\n1 = Slightly\n0 = Not quite\n0 = Disagree", 2, 3, 4) == 2
    assert total("3 = A\n2 = B\n1 = C\n0 = D\n0 = E\n0 = F", 1, 4, 6) == 3 + 1 + 0
    with pytest.raises(InputError, match="cannot tell them apart"):
        read_scale("1 = A\n1 = B\n0 = C", made().items)


def test_a_corrected_key_scores_everyone_again_who_had_those_items(lab):
    study = asking_study(lab)
    person, files = Participant(lab, study), Downloads(lab, study)
    person.send(item_records(person, 0, 2, 2, 1, 7))

    def scores_after(**form):
        post_questionnaire(files.pi, study, "mood", **form).raise_for_status()
        return files.table("sessions").loc[0, ["mood_total", "mood_checks_failed"]].tolist()

    unreversed = ITEMS.replace("energy,yes", "energy,")
    assert scores_after() == [6, 0]
    from_one = "1 = Never\n2 = Sometimes\n3 = Often\n4 = Always"
    assert scores_after(items=ITEMS.replace(",2,", ",3,"), scale=from_one) == [9, 0]
    assert scores_after(items=unreversed) == [3, 0]
    assert scores_after(items=ITEMS.replace("worn out", "tired")) == [3, 0]
