import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlwm.errors import Doubt, InputError
from rlwm.variables import Session, Variable, join, parse
from rlwm.variables.visits import number_visits


@pytest.mark.parametrize(
    ("cells", "suspects"),
    [
        ("21 34 62 99", ["99"]),
        ("0 12 40 -9 -1", ["-9", "-1"]),
        ("1 2 1 2 2 1 9", ["9"]),
        ("3 8 20 888 999.0", ["888", "999.0"]),
        ("a b a -99", ["-99"]),
        ("f m f Unknown", ["Unknown"]),
        ("5 10 none 20", ["none"]),
        ("88 99 104 120", []),  # IQs
        ("21 25 58 77", []),
        ("-1 1 -1 1", []),
        ("-12 -9 -1 4", []),
        ("2 3 4 9", []),
        ("none ssri", []),
    ],
)
def test_a_code_for_missing_is_suspected_only_where_it_is_out_of_place(cells, suspects):
    assert parse(Variable(name="x"), cells.split()).suspects == suspects


@pytest.mark.parametrize(
    "cells", [["1,250", "−3.5"], ["1.250", "-3,5"], ["1 250", "-3.5"], ["1250.0", "-3,50"]]
)
def test_numbers_are_read_by_the_marks_of_their_whole_column(cells):
    assert parse(Variable(name="income"), cells).values == [1250, -3.5]


@pytest.mark.parametrize(
    ("declared", "cells", "values"),
    [
        ({}, "Patient patient NA control", ["Patient", "Patient", None, "control"]),
        ({}, "+ - +", ["+", "-", "+"]),
        ({"levels": ["NA", "EU"]}, "na EU n/a", ["NA", "EU", None]),
        ({"levels": [1, 2], "level_labels": {"1": "Yes"}}, "yes 2.0", ["1", "2"]),
        ({"missing": [-9, "refused"]}, "-9,0 Refused 3 4 5", [None, None, 3, 4, 5]),
        ({"name": "site"}, "1 2 3", ["1", "2", "3"]),
    ],
)
def test_cells_become_values(declared, cells, values):
    parsed = parse(Variable(**{"name": "x"} | declared), cells.split())
    assert (parsed.values, parsed.wrong) == (values, {})


@pytest.mark.parametrize("cell", ["290", "4o", "-3", "#DIV/0!", "inf"])
def test_what_is_no_age_is_wrong(cell):
    assert list(parse(Variable(name="age"), ["20", "31", "45", "52", cell]).wrong) == [cell]


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        ("post pre followup", [2, 1, 3]),
        ("week12 week0 week4", [3, 1, 2]),
        ("Pós Pré", [2, 1]),
        ("followup_arm_1 baseline_arm_1", [2, 1]),
        ("2027-03-01 2026-12-24", [2, 1]),
        ("3 1", [3, 1]),
    ],
)
def test_visits_are_ordered_by_what_their_names_mean(names, numbers):
    assert number_visits(["a"] * len(numbers), names.split())[0] == numbers


@pytest.mark.parametrize("names", ["A B", "on off", "pre baseline", "1week 3months", "pre 2"])
def test_other_names_are_a_doubt(names):
    with pytest.raises(Doubt, match="--visits"):
        number_visits(["a", "a"], names.split())


CODES = [f"P00{n}" for n in range(1, 7)]


@given(st.permutations(CODES), st.permutations(CODES))
def test_a_label_that_is_somebody_elses_code_is_never_matched_unasked(labels, rows):
    sessions = [Session(c, c, 1, {"label": label}) for c, label in zip(CODES, labels, strict=True)]
    if labels != CODES:
        with pytest.raises(Doubt, match="Choose what the rows name"):
            join({"participant": rows}, sessions)
    found = join({"participant": rows}, sessions, by="label")
    assert [person for person, _ in found.whose] == [CODES[labels.index(row)] for row in rows]


def test_a_near_label_matches_only_whom_no_row_names_exactly():
    sessions = [Session(label, label, 1) for label in ("7", "8", "José")]
    found = join({"Q1": ["007", "7", "08", "jose"]}, sessions, key="Q1")
    assert found.whose == [None, ("7", None), ("8", None), ("José", None)]
    with pytest.raises(InputError, match="tell them apart"):
        join({"name": ["Eve"]}, [Session(code, code, 1, {"name": "Eve"}) for code in CODES])
