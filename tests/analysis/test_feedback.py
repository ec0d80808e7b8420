"""Feedback rules and conditions, as they are drawn into plans."""

import hashlib
from collections import Counter

import pytest

from rlwm.design import PRESETS, Design
from rlwm.errors import InputError
from rlwm.plan import Plan, draw_plan, require_pictures
from rlwm.task.pictures import BUILTIN_CATEGORIES

ADDED = {"condition", "rule", "feedback", "points"}
AS_RELEASED = {"design": True, "condition": True, "practice": ADDED, "learning": {"__all__": ADDED}}


def test_a_seed_gives_the_plan_that_it_always_gave_and_stored_plans_open():
    names = ("weydmann2023", "collins2018", "collins_frank2018", "short")
    plans = [draw_plan(PRESETS[name], seed) for name in names for seed in (0, 7)]
    stored = "".join(plan.model_dump_json(exclude=AS_RELEASED) for plan in plans)
    assert hashlib.sha256(stored.encode()).hexdigest()[:16] == "49cd9669f3d4ee07"
    design = plans[0].design.model_dump(exclude={"feedback_rule", "conditions"})
    assert Plan(**plans[0].model_dump(exclude=AS_RELEASED), design=design) == plans[0]


@pytest.mark.parametrize("name", ["mcdougle2021", "gain_loss"])
def test_conditions_are_even_within_set_size_and_take_turns_to_come_first(name):
    design = PRESETS[name]
    plans = [draw_plan(design, seed) for seed in range(4)]
    assert [plan.learning[0].condition for plan in plans] == [*design.condition_names] * 2
    for plan in plans:
        assert plan.practice.rule == plan.learning[0].rule
        assert len(set(Counter(block.condition for block in plan.learning).values())) == 1
        counts = Counter((block.set_size, block.condition) for block in plan.learning)
        for size in design.set_sizes:
            first, other = (counts[size, condition] for condition in design.condition_names)
            assert abs(first - other) <= 1


def test_a_session_can_be_given_one_condition_or_an_order():
    design = PRESETS["short"].changed(conditions=[{"name": name} for name in "abc"])
    assert {block.condition for block in draw_plan(design, 1, condition="b").blocks} == {"b"}
    assert [block.condition for block in draw_plan(design, 1, order="cab").learning] == [*"cab"]
    orders = {tuple(b.condition for b in draw_plan(design, seed).learning) for seed in range(6)}
    assert len(orders) == 6
    for wrong in ({"condition": "d"}, {"order": "ab"}, {"condition": "a", "order": "abc"}):
        with pytest.raises(InputError):
            draw_plan(design, 1, **wrong)


def test_unreliable_feedback_has_its_shares_in_each_block_and_for_each_picture():
    for block in draw_plan(PRESETS["mcdougle2021"], 3).learning:
        for correct, share in enumerate((block.rule.good_if_wrong, block.rule.good_if_right)):
            good = [s for t, s in enumerate(block.sequence) if block.outcome(t, correct).feedback]
            assert abs(len(good) - share * len(block.sequence)) <= 0.5
            assert all(abs(good.count(s) - share * 15) < 1 for s in block.sequence)


def test_points_follow_the_rule_and_double_by_picture():
    for block in draw_plan(PRESETS["gain_loss"], 0).learning:
        high = int(block.condition == "gain")
        assert (block.outcome(5, True), block.outcome(5, False)) == ((1, high), (0, high - 1))
    rule = {"points": [1, 0], "double_shares": [0.2, 0.5, 0.8]}
    block = draw_plan(PRESETS["short"].changed(presentations=10, feedback_rule=rule), 0).learning[1]
    doubled = Counter(s for t, s in enumerate(block.sequence) if block.outcome(t, True).points == 2)
    assert sorted(doubled.values()) == [2, 2, 5, 5, 8, 8]
    assert {block.outcome(t, False) for t in range(60)} == {(0, 0)}


def test_a_condition_keeps_its_picture_categories_to_itself():
    animals = ["birds", "bugs", "sea life"]
    conditions = [{"name": "animals", "categories": animals}, {"name": "things"}]
    design = PRESETS["short"].changed(conditions=conditions, set_sizes=[3, 6, 6, 3])
    require_pictures(design, BUILTIN_CATEGORIES)
    for seed in range(6):
        for block in draw_plan(design, seed).blocks:
            assert (block.category in animals) == (block.condition == "animals")
    with pytest.raises(InputError, match=r"In animals: .* needs 5"):
        require_pictures(design, BUILTIN_CATEGORIES, whole_session=True)
    with pytest.raises(InputError, match='names the category "birds"'):
        require_pictures(design, {"bugs": BUILTIN_CATEGORIES["bugs"]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("feedback_rule = {good_if_right = 0.4, good_if_wrong = 0.5}", "^good_if_right must exce"),
        ("feedback_rule = {good_if_right = 80}", "good_if_right is 80, but"),
        ("feedback_rule = {points = [0, 1]}", "higher for good feedback"),
        ("feedback_rule = {points = 1}", "two numbers"),
        ("feedback_rule = {double_shares = [0.5]}", "needs points"),
        ("feedback_rule = {point = [1, 0]}", "point is not a field of feedback_rule"),
        ('conditions = [{name = "a"}, {name = "A"}]', 'named "a"'),
        ('conditions = [{name = "3"}]', "must be a letter"),
        ('conditions = [{name = "low"}]', "clash"),
        ("conditions = [{points = [1, 0]}]", "name is missing"),
        ('preset = "gain_loss"\nfeedback_rule = {points = [1, 0]}', "must be left out"),
        ('conditions = [{name="a", categories=["x"]}, {name="b", categories=["x", "y"]}]', "all"),
    ],
)
def test_a_wrong_rule_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        Design.from_toml(text)
