"""What may be a covariate. They are exported, so each is a number or one of a few short labels."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from rlwm.errors import InputError
from rlwm.variables import column_name
from rlwm.words import maybe_thousands, numbers_in, one_spelling

GROUP = "group"
MAX_COVARIATES = 60
MAX_LABELS = 12
MAX_LABEL_CHARACTERS = 40
MAX_LABEL_WORDS = 4

_SYNONYMS = {"grupo": GROUP, "idade": "age", "edad": "age", "sexo": "sex", "qi": "iq"}
USUAL = {GROUP, "age", "sex", "gender", "iq", "diagnosis", "handedness", "site", "education"}
_IDENTIFYING = re.compile(
    "(^|_)(ids?|pid|rg|cpf|dni|ssn|mrn|nhs|zip|cep|dob|ip|obs|tel|code|codigo|initials|date|data"
    "|fecha|link|url|token|notes?|notas?)(_|$|[0-9])|_id|name|nome|nombre|apellido|mail|phone"
    "|telefon|celular|mobile|whatsapp|address|endereco|direccion|postcode|postal|birth|nasc|nacim"
    "|comment|coment|observa|remark|contact|contato|prolific|sona($|_)|record|prontuario|matricula"
)
_MISSING = {"", "na", "n/a", "nan", "null", "-", "–", ".", "?", "#n/a"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.ASCII | re.IGNORECASE)

Values = dict[str, str]


def name_of(heading: str) -> str:
    plain = "".join(
        c for c in unicodedata.normalize("NFD", heading) if not unicodedata.combining(c)
    )
    name = column_name(plain)
    return _SYNONYMS.get(name, name)


def check_name(name: str) -> str:
    from rlwm.exports.codebook import describe  # its package brings pandas

    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise InputError(
            f'"{name:.50}" cannot name a covariate. Use up to 40 letters, digits and _, '
            "beginning with a letter."
        )
    if name != GROUP and any(describe(table, name) for table in ("sessions", "trials", "summary")):
        raise InputError(f"The exports have a column {name} already. Choose another name.")
    return name


def value_of(name: str, typed: str) -> str:
    """As it is stored: empty if missing, and with a decimal point."""
    text = " ".join(typed.split())
    if text.casefold() in _MISSING:
        return ""
    if name != GROUP and _NUMBER.fullmatch(text):
        return f"{float(text.replace(',', '.')):.15g}"
    is_long = len(text) > MAX_LABEL_CHARACTERS or (
        name != GROUP and text.count(" ") >= MAX_LABEL_WORDS
    )
    if is_long or "@" in text or not text.isprintable():
        raise InputError(
            f"A value of {name} must be a number, or a label of at most {MAX_LABEL_WORDS} words "
            f"and {MAX_LABEL_CHARACTERS} ordinary characters. Free text may not be exported."
        )
    return text


def number(value: str) -> float | None:
    is_number = _NUMBER.fullmatch(value) and "," not in value and math.isfinite(float(value))
    return float(value) if is_number else None


@dataclass
class Sifted:
    """The columns of a file that are covariates, and why each of the others is not."""

    kept: dict[str, list[str]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    def row(self, index: int) -> Values:
        return {name: values[index] for name, values in self.kept.items() if values[index]}

    def describe(self) -> str:
        kept = f"Covariates: {', '.join(self.kept)}. " * bool(self.kept)
        reasons = "; ".join(f"{name:.40} ({why})" for name, why in list(self.left_out.items())[:8])
        more = ", and more" * (len(self.left_out) > 8)
        return (kept + f"Columns not used: {reasons}{more}." * bool(reasons)).strip()


def sift(
    columns: Mapping[str, Sequence[str]], known: Collection[str] = (), *, are_meant: bool = False
) -> Sifted:
    """`known` are the study's covariates. Unless all `are_meant` as such, labels must repeat."""
    sifted = Sifted()
    for heading, cells in columns.items():
        name = name_of(heading)
        is_known = name in USUAL or name in known
        try:
            values = _values(name, cells)
            why = _doubt(name, values, is_known, are_meant)
            if not why and name != GROUP and (cell := maybe_thousands(cells)):
                why = f'"{cell}" may have a mark for thousands: save it without'
        except InputError:
            why = "free text"
        try:
            check_name(name)
        except InputError:
            why = "it needs another heading"
        if why or name in sifted.kept:
            sifted.left_out[heading] = why or "it is there twice"
        else:
            spelled = one_spelling(values)
            sifted.kept[name] = [spelled[value] for value in values]
    return sifted


def _values(name: str, cells: Sequence[str]) -> list[str]:
    """A column shows what one cell cannot: which mark is its decimal one."""
    return [
        value_of(name, repr(found) if name != GROUP and math.isfinite(found) else cell)
        for cell, found in zip(cells, numbers_in(cells), strict=True)
    ]


def _doubt(name: str, values: list[str], is_known: bool, is_meant: bool) -> str:
    given = [value for value in values if value]
    labels = [value for value in given if number(value) is None]
    n_labels = len({label.casefold() for label in labels})
    if not given:
        return "empty"
    if not is_known and (_IDENTIFYING.search(name) or any(re.search(r"^\d{6}", v) for v in given)):
        return "it could identify someone"
    if name != GROUP and 0 < len(labels) < len(given) / 2:
        return f'"{labels[0]}" is among its numbers'
    if not is_known and (n_labels > MAX_LABELS or (not is_meant and 2 * n_labels > len(labels))):
        return "its labels seldom repeat"
    return ""
