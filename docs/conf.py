"""Builds the manual as a site, from the same Markdown that reads well in the repository.

The README is the front page, and its table of pages is the site's menu.
"""

import inspect
import re
import shutil
from pathlib import Path

import rlwm
from rlwm.models import planning, population

project = html_title = "RLWM Lab"
root_doc = "README"
include_patterns = ["*.md", "docs/**"]
exclude_patterns = [".*", "node_modules", "site", "rlwm-data"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 4
highlight_language = "text"
suppress_warnings = ["misc.highlighting_failure"]  # Pygments knows no CSV
default_role = "literal"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_custom_sections = [("Attributes", "params_style")]  # the usual style garbles "a, b : int"
html_theme = "furo"
html_show_copyright = html_copy_source = False

PUBLIC = (rlwm, rlwm.models, population, planning, rlwm.exports, rlwm.eeg)
LINKED_PAGE = re.compile(r"\]\(([\w/-]+)\.md\)")


def menu(pages: list[str], caption: str = "") -> str:
    return "\n".join(
        ["\n```{toctree}", ":hidden:", caption and f":caption: {caption}", *pages, "```"]
    )


def api() -> str:
    """Each public function and class once, under its shortest name."""
    parts, seen = [], set()
    for package in PUBLIC:
        parts.append(f"## {package.__name__}")
        for name in sorted(package.__all__, key=str.lower):
            member = getattr(package, name)
            if (inspect.isfunction(member) or inspect.isclass(member)) and member not in seen:
                seen.add(member)
                kind = "class" if inspect.isclass(member) else "function"
                members = "\n   :members:\n   :exclude-members: model_config" * (kind == "class")
                parts.append(
                    f"```{{eval-rst}}\n.. auto{kind}:: {package.__name__}.{name}{members}\n```"
                )
    return "\n\n".join(["", *parts])


def complete(_app, page: str, source: list[str]) -> None:
    if page == root_doc:
        rows = re.findall(r"^\| (.+?) \| (.*\.md.*)", source[0].partition("## Manual")[2], re.M)
        source[0] += "".join(menu(LINKED_PAGE.findall(links), caption) for caption, links in rows)
    elif page == "docs/benchmarks/README":
        source[0] += menu(LINKED_PAGE.findall(source[0]))
    elif page == "docs/api":
        source[0] += api()


def add_index(app, error: Exception | None) -> None:
    if not error:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app) -> None:
    app.connect("source-read", complete)
    app.connect("build-finished", add_index)
