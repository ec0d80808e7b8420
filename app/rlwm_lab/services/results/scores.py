"""Questionnaires' scores, and how consistent their items are."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import variance

from sqlalchemy import ColumnElement, select

from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.domain.questionnaires import Questionnaire
from rlwm_lab.store.database import Db
from rlwm_lab.tables.results import Row
from rlwm_lab.tables.sessions import IN_DATA, ItemAnswer, Session

# By a questionnaire's label, and then by item.
Answered = dict[str, dict[str, float | None]]
FEWEST_FOR_ALPHA = 3
ABOUT_ALPHA = "Cronbach's α of that score, over everyone at this visit and version: see scales."


def answers(db: Db, which: ColumnElement[bool]) -> dict[int, Answered]:
    """By session."""
    found: dict[int, Answered] = defaultdict(lambda: defaultdict(dict))
    given = select(
        ItemAnswer.session_id, ItemAnswer.questionnaire, ItemAnswer.item, ItemAnswer.answer
    )
    for session_id, label, item, answer in db.execute(given.join(Session).where(which, IN_DATA)):
        found[session_id][label][item] = answer
    return found


def with_keys(procedure: Procedure, keys: Mapping[str, Questionnaire]) -> Procedure:
    """A session's procedure, with any keys that have been corrected since it began."""
    keyed = tuple(
        questionnaire.with_key_of(keys.get(questionnaire.name, questionnaire))
        for questionnaire in procedure.questionnaires
    )
    return procedure.model_copy(update={"questionnaires": keyed})


def of_session(procedure: Procedure, answered: Answered) -> Row:
    return {
        f"{label}_{name}": score
        for label, content in procedure.asked().items()
        for name, score in content.scores(answered.get(label, {})).items()
    }


def cronbach_alpha(people: Sequence[Sequence[float]]) -> float | None:
    """From each person's answers. None for one item, too few people, or totals that are alike."""
    if len(people) < FEWEST_FOR_ALPHA or (n_items := len(people[0])) < 2:
        return None
    of_totals = variance(map(sum, people))
    of_items = sum(map(variance, zip(*people, strict=True)))
    return n_items / (n_items - 1) * (1 - of_items / of_totals) if of_totals else None


def consistency(sessions: Iterable[tuple[Row, Procedure, Answered]]) -> Iterator[Row]:
    """For each score, visit and version, of those who answered all its items and are not excluded.

    Visits are kept apart so that nobody counts twice.
    """
    complete: dict[tuple[str, int, int, int], list[list[float]]] = defaultdict(list)
    for row, procedure, answered in sessions:
        for label, content in procedure.asked().items():
            for name, items in content.scales().items():
                key = f"{label}_{name}", row["visit"], row["questions_version"], len(items)
                keyed = content.keyed(items, answered.get(label, {}))
                complete[key] += [keyed] if len(keyed) == len(items) and not row["excluded"] else []
    names = ("score", "visit", "questions_version", "n_items")
    for key, people in sorted(complete.items()):
        found = {"n_people": len(people), "cronbach_alpha": cronbach_alpha(people)}
        yield dict(zip(names, key, strict=True)) | found


def with_alphas(rows: Iterable[Row], scales: Iterable[Row]) -> list[Row]:
    """Sessions' rows, each with the α of its visit and version. A column of that name stays."""
    alphas: dict[tuple[int, int], Row] = defaultdict(dict)
    for scale in scales:
        if scale["n_items"] > 1:
            columns = alphas[scale["visit"], scale["questions_version"]]
            columns[f"{scale['score']}_alpha"] = scale["cronbach_alpha"]
    return [row | alphas[row["visit"], row["questions_version"]] | row for row in rows]


def item_rows(content: Questionnaire) -> Iterator[Row]:
    """Its items as rows of the table of questions."""
    choices = json.dumps(
        {option.value: option.label for option in content.scale}, ensure_ascii=False
    )
    for item in content.items:
        yield {
            "question": f"{content.name}.{item.name}",
            "kind": "number" if item.is_number else "choice",
            "wording": item.text,
            "choices": None if item.is_number else choices,
        }
