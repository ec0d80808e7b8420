from collections import Counter
from pathlib import Path

import pytest

from rlwm.design import PRESETS, Design, load_design
from rlwm.errors import InputError


def test_presets_have_the_published_shape():
    default, collins, eeg = (
        PRESETS[name] for name in ("weydmann2023", "collins2018", "collins_frank2018")
    )
    assert Counter(default.set_sizes) == {3: 8, 6: 6}
    assert default.learning_trials == (540, 540)
    assert collins.learning_trials == (780, 780)
    assert Counter(eeg.set_sizes) == {1: 3, 2: 6, 3: 4, 4: 3, 5: 3, 6: 3}
    assert [design.deadline_ms for design in (default, collins, eeg)] == [None, 1500, 1400]


@pytest.mark.parametrize("name", PRESETS)
def test_a_design_survives_toml(name):
    assert Design.from_toml(PRESETS[name].to_toml()) == PRESETS[name]


def test_every_field_is_explained():
    assert all(field.title and field.description for field in Design.model_fields.values())


def test_a_file_from_notepad_changes_some_fields_of_a_preset(tmp_path):
    path = tmp_path / "mine.toml"
    text = (
        'preset = "collins2018"\r\ndeadline_ms = "none"\r\nfixation_ms = 300\r\nkeys = ["F", "J"]'
    )
    path.write_bytes(text.encode("utf-8-sig"))
    design = load_design(str(path))
    assert (design.presentations, design.deadline_ms) == (13, None)
    assert (design.fixation_ms, design.keys) == ((300, 300), ("f", "j"))


def test_the_design_table_of_a_settings_file_is_read():
    assert Design.from_toml("[fit]\nseed = 1\n[design]\npresentations = 7").presentations == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("presentation = 9", r"presentation is not a field of a design \(is it presentations\?\)"),
        ('preset = "colins"', "must be one of weydmann2023"),
        ("set_sizes = [3, 9, 3]", "set_sizes is 9, but it must be less than or equal to 8$"),
        ("set_sizes = 3", "set_sizes is 3, but it must be a list"),
        ('presentations = "many"', "presentations is 'many', but it must be a valid integer$"),
        ('keys = ["c"]', "keys needs at least 2"),
        ('keys = ["a", "b", "c", "d", "e"]', "keys may have at most 4"),
        ('keys = ["c", "C"]', "must differ"),
        ('keys = ["left", "right"]', "single characters"),
        ("fixation_ms = [800, 500]", "shorter duration first"),
        ("fixation_ms = [1, 2, 3]", "one duration, or the shortest and the longest"),
        ("feedback_ms = 0", "at least 50"),
        ("max_presentations = 5", "presentations is 9, but it may not exceed max_presentations"),
        ("practice_trials = 3", "practice_set_size is 6"),
        ("set_sizes = [3, 6]", "nothing to test"),
        ("go_no_go_deadline_ms = 2000", "before the next shape"),
        ("go_share = nan", "go_share is nan"),
        ("self = 1", "self is not a field"),
        ("keys = [c, b]", "not valid TOML.*line 1"),
        pytest.param("x = " + "[" * 5000, "not valid TOML", id="nested"),
        pytest.param("#" * 1_000_001, "at most 1,000,000", id="long"),
    ],
)
def test_a_wrong_design_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        Design.from_toml(text)


def test_an_unknown_name_lists_the_presets():
    with pytest.raises(InputError, match=r"neither a file nor a preset.*short"):
        load_design("shrot")


def test_the_manual_gives_files_that_work():
    manual = (Path(__file__).parents[2] / "docs" / "designs.md").read_text(encoding="utf-8")
    designs = [Design.from_toml(block.split("```")[0]) for block in manual.split("```toml")[1:]]
    assert designs[0].keys == ("f", "j")
