"""Every text that a participant reads, by key. A lab's own wording replaces ours.

Texts are plain: an empty line starts a paragraph, "- " a list item, and `{name}` is a placeholder.

A text can have variants, whose keys have a prefix: `touch.instructions` takes the place of
`instructions` on a tablet. `static/task/wording.js` chooses among them for a session's pages.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from babel.messages.pofile import read_po

from rlwm.design import Design
from rlwm.errors import InputError
from rlwm_lab.domain.procedure import Language, Procedure

PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


@dataclass(frozen=True)
class Text:
    key: str
    group: str  # a heading for the staff, in English
    default: str

    @property
    def placeholders(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(PLACEHOLDER.findall(self.default)))

    def check(self, wording: str) -> None:
        """Refuse a wording with a placeholder that would reach participants unfilled."""
        for name in PLACEHOLDER.findall(wording):
            if name not in self.placeholders:
                known = (
                    ", ".join(f"{{{placeholder}}}" for placeholder in self.placeholders) or "none"
                )
                raise InputError(
                    f'The text "{self.key}" has no placeholder {{{name}}}. It has: {known}.'
                )


@cache
def catalogue(language: Language) -> Mapping[str, Text]:
    """Our texts, in the order in which a participant meets them."""
    with (files("rlwm_frontend") / "translations" / f"{language}.po").open("rb") as file:
        entries = [entry for entry in read_po(file) if entry.id]
    return {
        str(entry.id): Text(str(entry.id), str(entry.context), str(entry.string))
        for entry in entries
    }


def default_texts(language: Language) -> dict[str, str]:
    return {key: text.default for key, text in catalogue(language).items()}


def texts_of(procedure: Procedure, language: Language | None = None) -> dict[str, str]:
    """What this procedure's participants read; in its own language, unless another is given."""
    language = language or procedure.language
    return default_texts(language) | procedure.texts.get(language, {})


def is_used(key: str, design: Design) -> bool:
    """Whether anyone can meet one of our texts in a study of this design."""
    applies = {
        "child": design.for_children,
        "touch": design.responses != "keys",
        "either": design.responses == "either",
    }
    return all(applies[prefix] for prefix in key.split(".")[:-1])


def fill(text: str, /, **values: object) -> str:
    """Unlike `str.format`, this leaves any other braces in a lab's wording alone."""
    return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), text)
