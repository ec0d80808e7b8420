"""Feedback rules in a real browser: what is explained, shown, exported and paid."""

import pytest
from playwright.sync_api import expect

from rlwm_lab.domain.texts import default_texts
from tests.frontend.task.visit import ONE_BLOCK
from tests.support.downloads import Downloads
from tests.support.feedback import assert_follows_plan, plan_of

RECORD_FEEDBACK = """() => {
  const stage = document.querySelector(".stage");
  window.shown = [];
  const note = () => stage.dataset.view === "feedback" && shown.push(stage.textContent);
  new MutationObserver(note).observe(stage, { childList: true });
}"""
TWO_BLOCKS = ONE_BLOCK.changed(
    set_sizes=(2, 2), presentations=4, practice_trials=2, practice_set_size=2
)
GAIN_LOSS = [{"name": "gain", "points": [1, 0]}, {"name": "loss", "points": [0, -1]}]
BONUS = {"basis": "points", "rate": 0.05, "start": 1, "cap": 5, "currency": "BRL"}


@pytest.mark.parametrize(
    ("changes", "language", "explained"),
    [
        ({"feedback_rule": {"good_if_right": 0.6, "good_if_wrong": 0.4}}, "es", "no siempre"),
        ({"conditions": GAIN_LOSS, "bonus": BONUS}, "pt_BR", "0 pela tecla certa e −1 por"),
        ({"feedback_rule": {"points": [1, 0], "double_shares": [0.5, 1]}}, "en", "are doubled"),
    ],
    ids=["unreliable", "gain and loss", "graded"],
)
def test_the_browser_explains_and_shows_the_feedback_that_is_exported(
    visit, changes, language, explained
):
    taker = visit(TWO_BLOCKS.changed(**changes), language=language)
    stage = taker.page.locator(".stage")
    taker.page.evaluate(RECORD_FEEDBACK)
    taker.person.play("rule")
    expect(stage).to_contain_text(explained)
    assert "{" not in stage.inner_text()
    taker.person.play("quiz")
    expect(stage.locator("[value=right]")).to_have_count(4)
    taker.person.play("practice_done")
    expect(stage).to_contain_text(explained)
    taker.person.play()

    downloads, texts = Downloads(taker.lab, taker.study), default_texts(language)
    trials = downloads.table("trials")
    assert_follows_plan(trials, plan_of(taker.lab, taker.session))
    words = trials["feedback"].map({1: texts["feedback_correct"], 0: texts["feedback_wrong"]})
    points = trials["points"].map({2: "+2", 1: "+1", 0: "0", -1: "−1"})
    assert taker.page.evaluate("shown") == points.fillna(words).tolist()
    if "bonus" in changes:
        amount = 1 + 0.05 * trials.query("phase == 'learning'")["points"].sum()
        assert downloads.table("sessions")["bonus"].item() == pytest.approx(amount)
        written = f"{amount:.2f}".replace(".", ",")
        expect(stage).to_contain_text(f"bônus de R$ {written}")
        taker.await_empty_browser()
        taker.page.reload()
        expect(stage).to_contain_text(f"bônus de R$ {written}")


def test_a_miss_shows_the_point_that_it_costs_and_the_total_is_told(visit):
    rule = {"points": [0, -1]}
    taker = visit(ONE_BLOCK.changed(feedback_rule=rule, bonus=BONUS, deadline_ms=1000))
    taker.page.evaluate(RECORD_FEEDBACK)
    taker.person.play(trials=1)
    taker.await_trials(2)
    taker.person.play()
    shown, files = taker.page.evaluate("shown"), Downloads(taker.lab, taker.study)
    assert shown[1] == "Too slow−1"
    total = -sum(text.endswith("−1") for text in shown)
    assert files.table("sessions")["bonus_points"].item() == total
    expect(taker.page.locator(".stage")).to_contain_text(f"Points that you ended with: {total}")
    assert (
        f"for {total} points" in files.pi.get(f"{files.path}/people/{taker.session.person_id}").text
    )
