"""What a study may store as a variable, and which of a file's columns are proposed as such."""

import re
import unicodedata
from collections.abc import Iterable

from rlwm.errors import InputError
from rlwm.variables import GROUP, VISIT, Parsed, Variable, column_name
from rlwm.variables.declaration import USUAL

MAX_VARIABLES = 60
MAX_LEVELS = 100
MAX_LEVEL_CHARACTERS = 100
_MOST_LEVELS_PROPOSED = 12
_SYNONYMS = {"grupo": GROUP, "idade": "age", "edad": "age", "sexo": "sex", "qi": "iq"}
_IDENTIFYING = re.compile(
    "(^|_)(ids?|pid|rg|cpf|dni|ssn|mrn|nhs|zip|cep|dob|ip|obs|tel|code|codigo|initials|date|data"
    "|fecha|link|url|token|notes?|notas?|lat|lon|lng|gps)(_|$|[0-9])|_id|name|nome|nombre|apellido"
    "|mail|phone|telefon|celular|mobile|whatsapp|address|endereco|direccion|postcode|postal|birth"
    "|nasc|nacim|comment|coment|observa|remark|contact|contato|prolific|sona($|_)|record"
    "|prontuario|matricula|latitud|longitud"
)
_SHORT_LABEL = re.compile(r"(?!.*(@|\d{4}|\d[/.:-]\d+[/.:-]\d))\S{1,20}( \S{1,20}){0,3}")

Values = dict[str, str]


def name_of(heading: str) -> str:
    """In plain letters, and in English for the usual ones."""
    letters = unicodedata.normalize("NFD", heading)
    name = column_name("".join(letter for letter in letters if not unicodedata.combining(letter)))
    return _SYNONYMS.get(name, name)


def check_name(name: str) -> str:
    from rlwm.exports.codebook import describe  # its package brings pandas

    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise InputError(
            f'"{name:.50}" cannot name a variable. Use up to 40 letters, digits and _, '
            "beginning with a letter."
        )
    is_taken = any(describe(table, name) for table in ("sessions", "trials", "summary"))
    if is_taken and name not in (GROUP, VISIT):
        raise InputError(f"The exports have a column {name} already. Choose another name.")
    return name


def check_levels(name: str, levels: Iterable[str]) -> None:
    if len(levels := set(levels)) > MAX_LEVELS:
        raise InputError(f"{name} would have over {MAX_LEVELS} levels.")
    for level in levels:
        if len(level) > MAX_LEVEL_CHARACTERS or "@" in level or not level.isprintable():
            raise InputError(
                f"A level of {name} may have up to {MAX_LEVEL_CHARACTERS} ordinary characters, "
                "and no e-mail address."
            )


def check_declaration(variable: Variable) -> Variable:
    """A server's variables leave nothing to be proposed."""
    if not (variable.kind and variable.of):
        raise InputError(f"{variable.name} must be a number or a category, of a person or a visit.")
    if variable.reference and variable.reference not in variable.levels:
        raise InputError(f'The reference "{variable.reference}" is no level of {variable.name}.')
    check_levels(variable.name, variable.levels)
    return variable


def why_not_proposed(parsed: Parsed, n_people: int) -> str:
    """Empty if the column plainly holds measurements, or labels that several people share.

    What does not show itself to be one of these is stored only if somebody chooses it.
    """
    variable = parsed.variable
    numbers = [value for value in parsed.values if isinstance(value, float)]
    if not (numbers or variable.levels or parsed.wrong):
        return "It is empty."
    if _IDENTIFYING.search(variable.name):
        return "Its heading suggests that it could identify someone."
    if any(round(number, 3) != number for number in numbers):
        return "Numbers with so many decimals could be coordinates."
    if any(abs(number) >= 10_000 and number % 10 for number in numbers):
        return "Such long numbers could identify someone."
    if not all(map(_SHORT_LABEL.fullmatch, variable.levels)):
        return "It holds free text or dates."
    if variable.name in USUAL:
        most = _MOST_LEVELS_PROPOSED
    elif any(" " in level and level.istitle() for level in variable.levels):
        return "Its labels could be names."
    else:
        most = min(_MOST_LEVELS_PROPOSED, n_people // 2)
    return (
        "Its labels seldom repeat, so they could be names." if len(variable.levels) > most else ""
    )
