"""Run as `python -m tests.analysis.exports.test_data_page` to rewrite docs/data.md."""

from rlwm.exports.codebook import row_meaning, table_names, variables
from rlwm.models.catalog import PARAMETERS
from tests.support import manual
from tests.support.data import ROOT

PAGE = ROOT / "docs" / "data.md"
MARK = "<!-- From analysis/rlwm/exports/codebook.toml by test_data_page.py -->\n"


def span(low, high):
    return f"{low:g} to {high:g}"


def tables():
    lines = []
    for name in table_names():
        lines += ["", f"### {name}", "", f"One row is {row_meaning(name)}.", ""]
        lines += ["| Column | Type | Meaning |", "| --- | --- | --- |"]
        lines += [f"| `{v.column}` | {v.type} | {v.description} |" for v in variables(name)]
    parameters = [
        [
            f"`{name}`",
            parameter.meaning,
            span(parameter.low, parameter.high),
            span(*parameter.typical),
        ]
        for name, parameter in PARAMETERS.items()
    ]
    lines += ["", "## Parameters of the built-in models", ""]
    lines.append(manual.table(parameters, ("Name", "Meaning", "Range", "Typical")))
    return "\n".join(lines) + "\n"


def test_the_page_on_data_equals_the_codebook():
    assert PAGE.read_text("utf-8").partition(MARK)[2] == tables(), __doc__


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text("utf-8").partition(MARK)[0] + MARK + tables(), "utf-8")
