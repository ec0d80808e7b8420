"""Files as people and programs save them."""

import io
import json
import struct
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from click.testing import CliRunner
from scipy.io import savemat

import rlwm
from rlwm.reading import Upload, _limits, read_table
from rlwm_lab.cli import main
from tests.analysis.reading.samples import (
    JSPSYCH,
    OPENSESAME,
    PSYCHTOOLBOX,
    TRUTH,
    assert_same,
    person,
    read,
    refusal,
    theirs,
    upload,
    workbook,
    zipped,
)

T = theirs()
CSV = TRUTH.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
GROUPED = TRUTH.assign(rt_ms=TRUTH.rt_ms.map("{:,g}".format, na_action="ignore"))

SAVED = {
    "tabs": CSV.replace(",", "\t").encode(),
    "decimal commas": CSV.replace(",", ";").replace(".", ",").encode(),
    "thousands commas": upload(GROUPED).content,
    "thousands points": upload(GROUPED, sep=";").content.translate(bytes.maketrans(b".,", b",.")),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.replace(",", "\t").encode("utf-16"),
    "capitals": CSV.upper().replace("_", " ").encode(),
    "old line ends": CSV.replace("\n", "\r").encode(),
    "spaces": CSV.replace(",", " , ").encode(),
    "empty rows": f"\n{HEADER}\n,,,\n{BODY.replace(chr(10), chr(10) * 2)}".encode(),
    "a title": f"Étude pilote,,,\nParticipant,all\n\n{CSV}".encode("cp1252"),
    "a hint for Excel": f"sep=;\n{CSV.replace(',', ';')}".encode(),
    "a separator ending each row": f"{HEADER}\n{BODY.replace(chr(10), ',' + chr(10))}".encode(),
    "files joined with their headers": CSV.replace("\n2,", f"\n{HEADER}\n2,", 1).encode(),
    "a total": f"{CSV}Total,,,,,,,,900,\n".encode(),
    "R's row names": upload(TRUTH.set_axis(TRUTH.index + 1), index=True, na_rep="NA").content[1:],
}


@pytest.mark.parametrize("way", SAVED)
def test_a_way_of_saving_changes_nothing(way):
    assert_same(read(Upload("lab.csv", SAVED[way])))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"Title\n\n{CSV.replace('725.4', 'x')}", 'row 6: rt_ms is "x"'),
        (CSV.replace("770.2", "770,2"), "row 2: more cells than the header"),
        (CSV.replace("725.4", "1,2,3,4,5"), "row 4: more cells than the header"),
        (CSV.replace("770.2", "1,2,3,4,5"), "row 2: more cells than the header"),
        (CSV.replace("725.4", '"725'), "quotation mark that is never closed"),
        (CSV.rsplit(",", 3)[0], "ends in the middle of a row"),
        ("", "lab.csv is empty"),
        (HEADER, "no learning trials"),
    ],
    ids=range(8),
)
def test_damaged_text_is_named(text, message):
    assert message in refusal(Upload("lab.csv", text.encode()))


def test_a_workbook_may_have_a_title_notes_and_a_sheet_a_person():
    few = TRUTH[TRUTH["block"] < 4]
    sheets = {f"P{n}": theirs(rows).drop(columns="subno") for n, rows in few.groupby("participant")}
    reading = read(workbook({"Notes": pd.DataFrame({"a": [1]})} | sheets, startrow=2, startcol=1))
    assert_same(reading, few)
    assert reading.skipped[0].startswith("lab.xlsx, sheet Notes has no column")


def test_an_error_cell_is_no_miss():
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="xlsxwriter") as writer:
        T.head(27).to_excel(writer, index=False)
        writer.sheets["Sheet1"].write_formula("I3", "=1/0", None, "#DIV/0!")
    assert 'row 3: rt is "#DIV/0!"' in refusal(Upload("lab.xlsx", buffer.getvalue()))


def test_any_table_is_read_as_text_with_its_row_numbers():
    content = "Spring list\n\nName;Code;\nZoë;007;\n;;\nNA; 1,0 ;\n".encode("cp1252")
    table = read_table("people.csv", content=content)
    assert table.to_dict("index") == {
        4: {"Name": "Zoë", "Code": "007"},
        6: {"Name": "NA", "Code": "1,0"},
    }


SCREENS = [
    {key: value for key, value in screen.items() if value is not None}
    for screen in json.loads(pd.read_csv(JSPSYCH).drop(columns="sona_id").to_json(orient="records"))
]
JSON = {
    "ID2.json": json.dumps([*SCREENS, {"response": {"age": 30}}], indent=1),
    "wrapped.json": json.dumps({"subject": 2, "trials": SCREENS}),
    "psiturk.json": json.dumps({"workerId": 2, "data": [{"trialdata": s} for s in SCREENS]}),
    "jatos_s2.txt": f"{json.dumps(SCREENS[:99])}\n{json.dumps(SCREENS[99:])}",
    "sub-2.jsonl": "\n".join(map(json.dumps, SCREENS)),
}


@pytest.mark.parametrize("name", JSON)
def test_jspsych_json_is_read_with_or_without_a_wrapper(name):
    assert_same(read(Upload(name, JSON[name].encode())), person("2"))


def matlab(variables, name="lab.mat"):
    buffer = io.BytesIO()
    savemat(buffer, variables, do_compression=True)
    return Upload(name, buffer.getvalue())


def block_structs(trials):
    fields = {"seq": "stimulus", "actionseq": "correct_action", "Code": "action", "Cor": "correct"}
    return [
        {key: rows[name].fillna(-1).to_numpy(float) for key, name in fields.items()}
        | {"RT": rows["rt_ms"].fillna(-1000).to_numpy() / 1000}
        for _, rows in trials.groupby("block")
    ]


def cell_array(items):
    return np.fromiter(items, object)


def test_blocks_that_ended_early_or_never_began_are_read():
    first, second, *_ = block_structs(person("1"))
    second |= {key: second[key][:4] for key in ("Code", "Cor", "RT")}
    cells = cell_array([first, second, np.zeros(0), {"blocks": [3, 6, 6], "Actions": [7, 8, 9]}])
    assert_same(read(matlab({"dataT": cells}, "WMO_ID1.mat")), TRUTH.head(31))


def test_a_matlab_file_may_hold_many_people():
    people = [{"block_data": cell_array(block_structs(person(label)))} for label in "12"]
    assert_same(read(matlab({"data": cell_array(people)})))


def test_a_matlab_file_may_hold_vectors_or_a_matrix():
    numbers = T.astype(float)
    assert_same(read(matlab({"data": {name: numbers[name].to_numpy() for name in T}})))
    assert_same(read(matlab({"X": numbers.to_numpy(), "names": cell_array(T.columns)})))
    bare = matlab({"X": numbers.to_numpy()})
    assert "Its columns are: 1, 2, 3" in refusal(bare)
    by_number = {name: str(n) for n, name in enumerate(TRUTH.columns.drop("phase"), 1)}
    assert_same(read(bare, columns=by_number))


def test_a_folder_or_zip_is_read_in_order_and_what_is_passed_over_is_named(tmp_path):
    files = {
        "s10/rlwm.csv": upload(theirs(person("2")).drop(columns="subno")).content,
        "s9/rlwm.csv": upload(theirs(person("1")).drop(columns="subno")).content,
        "s9/test.csv": upload(person("1").assign(phase="test")).content,
        "ages.csv": b"id,age\n1,20\n",
        "__MACOSX/._rlwm.csv": b"\0\5",
        "photo.png": b"\x89PNG",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    for reading in (read(tmp_path), read(zipped(files))):
        assert_same(reading, TRUTH.replace({"participant": {"1": "9", "2": "10"}}))
        assert len(reading.skipped) == reading.describe().count("Passed over") == 2


def test_a_faulty_file_in_a_folder_is_not_passed_over():
    files = {"1.csv": upload(person("1")).content}
    faulty = upload(person("2").drop(columns="action")).content
    assert "lab.zip/2.csv has no column for action" in refusal(zipped(files | {"2.csv": faulty}))
    assert "Save it as xlsx" in refusal(zipped(files | {"2.xls": b"\xd0\xcf\x11\xe0"}))


def test_one_participant_in_two_files_is_refused():
    assert "Participant 2 is in both" in refusal([JSPSYCH, PSYCHTOOLBOX])


def test_what_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(_limits, "MAX_UNPACKED_BYTES", 2_000_000)
    half = zipped({"t.csv": CSV + " " * 1_100_000 + "\n"})
    for files in (
        zipped({"t.csv": b"0" * 2_000_001}),
        zipped({"xl/workbook.xml": b"0" * 2_000_001}, "lab.xlsx"),
        matlab({"X": np.zeros((600, 600))}),
        workbook({"one": pd.DataFrame({"text": ["long" * 8000] * 100})}),
        [half, half],
    ):
        assert "more than the limit of 2 MB unpacked" in refusal(files)


SMALL_LIMITS = replace(
    _limits.OF_UPLOADS, unpacked=1_000_000, rows=1_000, cells=20_000, objects=3_000, arrays=100
)


def test_an_upload_is_bounded_in_all_that_takes_memory(monkeypatch):
    monkeypatch.setattr("rlwm.reading.OF_UPLOADS", SMALL_LIMITS)
    first, two = (theirs(person(label)) for label in "12")
    half = np.zeros((300, 300))
    for files, limit in (
        (upload(T), "1,000 rows"),
        ([upload(first), upload(two)], "1,000 rows"),
        (zipped({"t.csv": b"0" * 1_000_001}), "1 MB unpacked in one file"),
        (matlab({"a": half, "b": half}), "1 MB unpacked in one file"),
        (matlab({"c": cell_array([1.0] * 101)}), "100 arrays"),
        (matlab({"data": {name: T[name].astype(float).to_numpy() for name in T}}), "1,000 rows"),
        (
            [upload(person(p).head(400).assign(**{f"{p}_{n}": 1 for n in range(9)})) for p in "12"],
            "20,000 cells",
        ),
        (workbook({"one": first}), "3,000 cells in a workbook"),
        (Upload("t.json", first.to_json(orient="records").encode()), "3,000 values"),
    ):
        assert f"more than the limit of {limit}" in refusal(files)


def test_a_header_does_not_count_against_the_limit_of_trials(monkeypatch):
    monkeypatch.setattr("rlwm.reading.OF_UPLOADS", replace(_limits.OF_UPLOADS, rows=len(T)))
    assert len(read(upload(T)).trials) == len(T)
    assert "more than the limit" in refusal(upload(pd.concat([T, T.tail(1).assign(trial=999)])))


def test_own_files_and_frames_are_not_held_to_the_limits_of_uploads(monkeypatch, tmp_path):
    monkeypatch.setattr("rlwm.reading.OF_UPLOADS", SMALL_LIMITS)
    T.to_csv(tmp_path / "lab.csv")
    assert_same(read(tmp_path))
    assert len(rlwm.read_trials(T, verbose=False)) == len(T)


def test_an_upload_past_the_limit_is_refused():
    assert "up to 100 MB" in refusal([Upload("t.csv", bytes(1_000_000))] * 101)


def test_a_small_file_that_claims_a_vast_table_is_refused():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    assert "4,000,000 cells in a workbook" in refusal(Upload("lab.xlsx", buffer.getvalue()))
    assert "15,000,000 cells" in refusal(Upload("t.csv", b"a," * 4000 + b"\n" * 100_000))
    assert "nested more than" in refusal(Upload("t.json", b"[" * 50 + b"]" * 50))
    packed = matlab({"c": cell_array([1.0, 2.0])}).content
    cells = zlib.decompress(packed[136:])
    vast = cells.replace(struct.pack("<ii", 1, 2), struct.pack("<ii", 50_000, 50_000), 1)
    assert "damaged" in refusal(Upload("lab.mat", packed[:128] + vast))


def test_convert_writes_our_table_and_prints_what_it_assumed(tmp_path):
    out = tmp_path / "trials.csv"
    result = CliRunner().invoke(main, ["convert", str(OPENSESAME), str(JSPSYCH), "--out", str(out)])
    assert result.exit_code == 0, result.output
    for assumed in ("set_size=Block", "milliseconds", "3 keys", "Left out: 12 rows of practice"):
        assert assumed in result.output
    assert_same(read(out), but=["action", "correct_action"])


def test_convert_takes_options_and_never_overwrites_its_input(tmp_path):
    file = tmp_path / "lab.csv"
    T.rename(columns={"choice": "pressed"}).to_csv(file)
    before = file.read_bytes()

    def convert(*options):
        return CliRunner().invoke(main, ["convert", str(file), *map(str, options)])

    assert "Error: " in convert("--out", tmp_path / "out.csv").output
    assert "OURS=THEIRS" in convert("--out", tmp_path / "out.csv", "--column", "action").output
    assert "would overwrite" in convert("--out", file, "--column", "action=pressed").output
    assert convert("--out", tmp_path / "out.csv", "--column", "action=pressed").exit_code == 0
    assert file.read_bytes() == before


def test_the_library_also_reads_a_frame_in_another_layout():
    pd.testing.assert_frame_equal(rlwm.read_trials(T, verbose=False), read(T).trials)


def test_the_library_prints_what_it_assumed(capsys):
    assert len(rlwm.read_trials(PSYCHTOOLBOX)) == 540
    assert "Response times are in seconds." in capsys.readouterr().err
