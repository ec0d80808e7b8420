import math
from collections import Counter
from importlib.resources import files
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlwm_frontend
from rlwm.design import PRESETS, Design
from rlwm.errors import InputError
from rlwm.plan import Block, Plan, StopRule, draw_correct_actions, draw_plan
from rlwm.task.pictures import BUILTIN_CATEGORIES
from rlwm.task.sequences import draw_sequence

seeds = st.integers(0, 2**63)
OWN = {f"set {c}": [f"own/{c}-{p}.png" for p in range(8)] for c in range(12)}
designs = st.builds(
    Design,
    set_sizes=st.lists(st.integers(1, 8), min_size=3, max_size=10),
    block_order=st.sampled_from(["shuffle_middle", "shuffle_all", "as_listed"]),
    presentations=st.integers(1, 15),
    keys=st.sampled_from(["fj", "cbm", "dfjk"]).map(tuple),
    practice_trials=st.sampled_from([0, 6, 25]),
    test_passes=st.integers(0, 4),
)


def gaps(sequence):
    last = {}
    for trial, stimulus in enumerate(sequence):
        if stimulus in last:
            yield trial - last[stimulus]
        last[stimulus] = trial


@settings(max_examples=300)
@given(seeds, st.integers(1, 8), st.integers(1, 20))
def test_gaps_are_as_even_as_they_can_be(seed, set_size, presentations):
    sequence = draw_sequence(Random(seed), set_size, set_size * presentations)
    stimuli = list(range(1, set_size + 1))
    assert sorted(sequence[:set_size]) == stimuli
    assert Counter(sequence) == dict.fromkeys(stimuli, presentations)
    counts = Counter(gaps(sequence))
    assert set(counts) <= set(range(1, 2 * set_size))
    spread = [counts[gap] for gap in range(1, 2 * set_size)]
    assert max(spread) - min(spread) <= 1


@given(seeds, st.integers(3, 8), st.integers(2, 4))
def test_no_key_dominates_a_block(seed, set_size, n_actions):
    actions = draw_correct_actions(Random(seed), set_size, n_actions)
    assert len(actions) == set_size
    assert set(actions) <= set(range(1, n_actions + 1))
    most = max(Counter(actions).values())
    assert most <= (math.ceil(set_size / 2) if n_actions >= 3 else set_size - 1)


def test_a_key_may_go_unused_and_none_is_favoured():
    rng = Random(0)
    blocks = [draw_correct_actions(rng, 3, 3) for _ in range(2000)]
    assert {len(set(actions)) for actions in blocks} == {2, 3}
    uses = Counter(action for actions in blocks for action in actions)
    assert all(abs(count - 2000) < 120 for count in uses.values())


@given(designs, seeds)
def test_a_plan_follows_its_design(design, seed):
    plan = draw_plan(design, seed, OWN)
    sizes = tuple(block.set_size for block in plan.learning)
    assert sorted(sizes) == sorted(design.set_sizes)
    if design.block_order != "shuffle_all":
        assert (sizes[0], sizes[-1]) == (design.set_sizes[0], design.set_sizes[-1])
    if design.block_order == "as_listed":
        assert sizes == design.set_sizes
    assert sum(len(block.sequence) for block in plan.learning) == design.learning_trials[1]
    assert len(plan.practice.sequence if plan.practice else []) == design.practice_trials
    assert len({block.category for block in plan.blocks}) == len(plan.blocks)
    assert len(set(plan.pictures)) == len(plan.pictures)
    assert all(set(block.pictures) <= set(OWN[block.category]) for block in plan.blocks)

    tested = [(b.number, s + 1) for b in plan.learning[1:-1] for s in range(b.set_size)]
    passes = [plan.test[at : at + len(tested)] for at in range(0, len(plan.test), len(tested))]
    assert [sorted(shown) for shown in passes] == [tested] * design.test_passes
    assert Plan.model_validate_json(plan.model_dump_json()) == plan == draw_plan(design, seed, OWN)


def test_sessions_differ_in_order_pictures_and_sequences():
    plans = [draw_plan(Design(), seed) for seed in range(20)]
    assert len({tuple(block.set_size for block in plan.learning) for plan in plans}) > 15
    assert len({tuple(plan.learning[0].pictures) for plan in plans}) > 15
    assert len({tuple(plan.learning[0].sequence) for plan in plans}) > 15


def test_three_quarters_of_go_no_go_trials_are_go():
    plan = draw_plan(Design(), 1)
    assert Counter(plan.go_no_go) == {True: 150, False: 50}
    assert Counter(plan.go_no_go_practice) == {True: 9, False: 3}


@settings(max_examples=25)
@given(seeds)
def test_a_second_visit_has_only_new_pictures_and_a_third_takes_what_is_left(seed):
    first = draw_plan(Design(), seed).pictures
    second = draw_plan(Design(), seed + 1, seen=first).pictures
    assert not set(first) & set(second)
    third = draw_plan(Design(), seed + 2, seen=first + second).pictures
    assert len(set(third)) == 66
    assert len(set(first + second + third)) == 156


def test_set_sizes_above_six_need_the_labs_own_pictures():
    with pytest.raises(InputError, match="needs 1 with at least 8 pictures, and there are 0"):
        draw_plan(Design(set_sizes=(3, 8, 3)), 1)


def test_every_built_in_picture_is_shipped():
    folder = files(rlwm_frontend) / "pictures"
    shipped = {f"builtin/{file.name}" for file in folder.iterdir() if file.name.endswith(".svg")}
    assert shipped == {picture for names in BUILTIN_CATEGORIES.values() for picture in names}
    assert len(shipped) == 156


def length_of(block, outcomes):
    return next(n for n in range(len(outcomes) + 1) if block.is_over(outcomes[:n]))


def test_practice_ends_from_trial_16_at_8_of_the_last_10():
    practice = draw_plan(PRESETS["collins2018"], 1).practice
    assert length_of(practice, [True] * 50) == 16
    assert length_of(practice, [False] * 12 + [True] * 38) == 20
    assert length_of(practice, [True, False] * 25) == 50


def test_a_block_goes_on_until_its_weakest_picture_is_learned():
    block = Block(
        phase="learning",
        number=1,
        category="fruit",
        pictures=["a", "b"],
        correct_actions=[1, 2],
        sequence=[1, 2] * 15,
        stop=draw_plan(PRESETS["collins_frank2018"], 1).learning[0].stop,
    )
    assert block.stop == StopRule(minimum=9, correct=3, window=4, per_stimulus=True)
    assert length_of(block, [True] * 30) == 18
    assert length_of(block, [True, False] * 8 + [True] * 14) == 22
    assert length_of(block, [True, False] * 15) == 30
