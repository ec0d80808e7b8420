import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlwm.common.writing import csv_bytes, write_csv
from rlwm.errors import InputError
from rlwm.reading import Upload, read_table
from rlwm.trials import as_trials, learning_trials
from tests.analysis.reading.samples import TRUTH, read, refusal


def as_exported():
    """Practice, learning and test rows of 2, 3 and 4 keys, and a session that had barely begun."""
    first = TRUTH[TRUTH["participant"] == "2"]
    test = first[first["block"] > 1].sample(40, random_state=1)
    test = test.assign(phase="test", trial=range(1, 41))
    whole = pd.concat([first.head(12).assign(phase="practice"), first, test])
    two_keys = whole.assign(action=whole["action"].clip(upper=2))
    two_keys["correct_action"] = whole["correct_action"].clip(upper=2)
    two_keys["correct"] = (two_keys["action"] == two_keys["correct_action"]).astype("Int64")
    sessions = {"007": (whole, 3), "7": (whole, 4), "=x": (two_keys, 2), "NA": (whole[:14], 3)}
    table = pd.concat(
        rows.assign(participant=label, n_actions=n, person=f"0{n}", visit=1)
        for label, (rows, n) in sessions.items()
    )
    random = np.random.default_rng(1)
    return as_trials(
        table.assign(
            rt_ms=table["rt_ms"] * random.random(len(table)),
            round_trip_ms=random.random(len(table)),
            feedback_ms=np.nan,
            focused=random.random(len(table)) < 0.9,
            late_frames=random.integers(0, 3, len(table)),
        )
    )


def test_our_own_table_reads_back_exactly(tmp_path):
    written = as_exported()
    write_csv((rows for _, rows in written.groupby("participant", sort=False)), tmp_path / "t.csv")
    reading = read(tmp_path / "t.csv")
    pd.testing.assert_frame_equal(reading.trials, written, check_exact=True)
    assert not reading.files[0].left_out


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1).map(str.strip))
def test_any_text_reads_back_and_is_no_formula(text):
    cells = [text, f"={text}", f"'={text}", f"a\r={text}", f"-{text}", "é"]
    content = b"".join(csv_bytes(pd.DataFrame({"label": cells, "n": -1})))
    rows = list(csv.reader(io.StringIO(content.decode(), newline="")))
    assert [row[1] for row in rows[1:]] == ["-1"] * len(cells)
    assert not any(row[0].startswith(tuple("=+-@\t\r")) for row in rows)
    assert read_table(Upload("t.csv", content), expected=["label"])["label"].tolist() == cells


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    def failing():
        yield TRUTH
        raise OSError("the disk is full")

    write_csv(TRUTH.head(1), tmp_path / "t.csv")
    with pytest.raises(OSError, match="full"):
        write_csv(failing(), tmp_path / "t.csv")
    assert [len(pd.read_csv(path)) for path in tmp_path.iterdir()] == [1]


def test_shuffled_rows_are_put_in_the_order_of_play():
    ordered = as_exported().query("participant == '007'")
    pd.testing.assert_frame_equal(as_trials(ordered.sample(frac=1, random_state=1)), ordered)
    assert len(learning_trials(ordered)) == 540


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("rt_ms", "fast", 'rt_ms is "fast", but it must be a number'),
        ("action", 1.5, 'action is "1.5", but it must be a whole number'),
        ("correct", 0, "correct is 0, but action is 1 and correct_action is 1"),
        ("action", None, "correct is 1, but action is empty"),
        ("stimulus", 4, "stimulus is 4, but set_size is 3"),
        ("set_size", 6, "set_size changes to 6 within block 1"),
        ("trial", 2, "participant 1 has trial 2 of learning block 1 twice"),
        ("participant", " ", "participant is empty"),
        ("phase", "main", 'phase is "main"'),
    ],
)
def test_a_wrong_cell_in_a_frame_is_named(column, value, message):
    frame = TRUTH.astype({column: object})
    frame.loc[2, column] = value
    with pytest.raises(InputError, match=f"index 2: {message}"):
        as_trials(frame)


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="no column action"):
        as_trials(TRUTH.drop(columns="action"))
    message = refusal(TRUTH.drop(columns="action"))
    assert "lab.csv has no column for action" in message
    assert "--column action=NAME" in message
