"""The manual as data. Run as `python -m tests.support.manual` to rewrite docs/commands.md."""

import inspect
import re
import shlex

import click
from markdown_it import MarkdownIt

from rlwm.design import PRESETS, Design, toml_value
from rlwm.reading import USUAL
from rlwm.task.feedback import Condition
from rlwm_lab.cli import main
from rlwm_lab.cli.options import trial_files
from tests.support.data import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
COMMANDS_PAGE = ROOT / "docs" / "commands.md"
MARK = "<!-- From the command line itself, by tests/support/manual.py -->\n"
READING = click.command("reading")(trial_files(lambda trials: None))

_MARKDOWN = MarkdownIt().enable("table")


def _tokens(page):
    return _MARKDOWN.parse(page.read_text("utf-8"))


def links(page):
    inline = (child for token in _tokens(page) for child in token.children or ())
    return [url for child in inline if (url := child.attrGet("href") or child.attrGet("src"))]


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = _tokens(page)
    titles = (
        tokens[i + 1].content for i, token in enumerate(tokens) if token.type == "heading_open"
    )
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def code_blocks(page):
    """The language and text of each."""
    return [
        (token.info, token.content)
        for token in _tokens(page)
        if token.type in ("fence", "code_block")
    ]


def command_lines(code):
    """The arguments of each `rlwm` command, also after a prompt or a variable's setting."""
    lines = re.findall(r"^(?:\$ )?(?:[A-Z_]+=\S+ )*rlwm (.*)", code.replace("\\\n", ""), re.M)
    return [shlex.split(line, comments=True) for line in lines]


def commands(group=main, prefix="rlwm"):
    for name, command in sorted(group.commands.items()):
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def _context(command):
    return click.Context(command, **command.context_settings)


def _option_rows(command):
    records = filter(
        None, (parameter.get_help_record(_context(command)) for parameter in command.params)
    )
    options = [(flags, text) for flags, text in records if flags.startswith("-")]
    return [[f"`{flags}`", " ".join(text.split())] for flags, text in options]


def table(rows, heading=("Option", "Does")):
    rows = [heading, ["---"] * len(heading), *rows]
    cells = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in rows)
    return "\n".join(f"| {row} |" for row in cells)


def _field_table(model, defaults):
    shown = {name: f"`{toml_value(value)}`" for name, value in defaults.items()}
    rows = [
        [f"`{name}`", shown.get(name, ""), f"{field.title}. {field.description}"]
        for name, field in model.model_fields.items()
    ]
    return table(rows, ("Field", "Default", "Meaning"))


def _preset_table():
    default = Design().to_mapping()
    rows = []
    for name, design in PRESETS.items():
        own = {
            field: value for field, value in design.to_mapping().items() if value != default[field]
        }
        changes = ", ".join(f"`{field} = {toml_value(value)}`" for field, value in own.items())
        rows.append([f"`{name}`", changes or "Nothing"])
    return table(rows, ("Preset", "Differs from the defaults in"))


def _input_files():
    """What `--design` and the commands with `FILE...` understand."""
    rule = Condition(name="any").model_dump(exclude={"name"}, exclude_none=True)
    usual = [
        [f"`{role}`", value.meaning, *(", ".join(names.split()) for names in value[1:])]
        for role, value in USUAL.items()
    ]
    return [
        "## Fields of a design",
        _field_table(Design, Design().to_mapping()),
        "## Presets",
        _preset_table(),
        "## Fields of a feedback rule or condition",
        _field_table(Condition, rule),
        "## Usual column names",
        table(usual, ("Role", "Holds", "Usual names", "Fallbacks", "Endings that any may take")),
    ]


def command_reference():
    shared = _option_rows(READING)
    parts = [table(shared)]
    for name, command in commands():
        rows = _option_rows(command)
        own = [row for row in rows if row not in shared]
        _, *arguments = command.collect_usage_pieces(_context(command))
        parts += [f"## {name}", f"`{' '.join([name, *arguments])}`"]
        parts.append(" ".join(inspect.cleandoc(command.help).split()))
        if own != rows:
            parts[-1] += " It also takes [the options for trial files](#trial-files)."
        if own:
            parts.append(table(own))
    return "\n" + "\n\n".join(parts + _input_files()) + "\n"


if __name__ == "__main__":
    opening = COMMANDS_PAGE.read_text("utf-8").partition(MARK)[0]
    COMMANDS_PAGE.write_text(opening + MARK + command_reference(), "utf-8")
