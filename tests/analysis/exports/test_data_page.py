"""Run as `python -m tests.analysis.exports.test_data_page` to rewrite docs/data.md."""

from rlwm.exports.codebook import row_meaning, table_names, variables
from rlwm.reading import USUAL
from tests.support.data import ROOT

PAGE = ROOT / "docs" / "data.md"
MARK = "<!-- From analysis/rlwm/exports/codebook.toml by test_data_page.py -->\n"


def tables():
    lines = []
    for name in table_names():
        lines += ["", f"### {name}", "", f"One row is {row_meaning(name)}.", ""]
        lines += ["| Column | Type | Meaning |", "| --- | --- | --- |"]
        lines += [f"| `{v.column}` | {v.type} | {v.description} |" for v in variables(name)]
    return "\n".join(lines) + "\n"


def test_the_page_on_data_equals_the_codebook():
    assert PAGE.read_text("utf-8").partition(MARK)[2] == tables(), __doc__


def usual_row(role):
    usual = USUAL[role]
    names = (", ".join(names.split()) for names in (usual.names, usual.fallbacks))
    return f"| `{role}` | {usual.meaning} | {' | '.join(names)} |"


def test_the_page_on_other_labs_files_lists_the_usual_names():
    page = (ROOT / "docs" / "other-labs-files.md").read_text("utf-8")
    assert [row for row in map(usual_row, USUAL) if row not in page] == []


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text("utf-8").partition(MARK)[0] + MARK + tables(), "utf-8")
