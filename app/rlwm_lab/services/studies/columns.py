"""A file's columns as variables: what is proposed, what staff have chosen, and what is in doubt."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from rlwm.common.words import listed
from rlwm.errors import InputError
from rlwm.variables import GROUP, VISIT, Parsed, Value, Variable, parse
from rlwm.variables.declaration import of_software, value_text
from rlwm.variables.joining import Whose, collect, differing, level_of
from rlwm_lab.domain import covariates as allowed
from rlwm_lab.domain.covariates import Values
from rlwm_lab.domain.preview import IGNORE, Choices, Column
from rlwm_lab.services.studies.covariates import EVERY_VISIT

MAX_FILE_BYTES = 5_000_000


@dataclass(frozen=True)
class Sheet:
    """A file's table as text. `places` name its rows in messages."""

    columns: list[tuple[str, list[str]]]
    places: list[str]
    marks: str = ""
    other_sheets: Sequence[str] = ()

    @classmethod
    def read(cls, name: str, content: bytes, expected: Collection[str], most_rows: int) -> "Sheet":
        from rlwm.reading import read_table  # the web process needs pandas for little else

        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{name} is larger than {MAX_FILE_BYTES // 10**6} MB.")
        table = read_table(name, content=content, expected=expected)
        if not 1 <= len(table) <= most_rows:
            raise InputError(f"{name} must have 1 to {most_rows:,} rows below its header.")
        return cls(
            [(str(heading), cells.tolist()) for heading, cells in table.items()],
            [f"{name}, row {row}" for row in table.index],
            table.attrs["decimal_marks"],
            table.attrs["other_sheets"],
        )

    @property
    def headings(self) -> list[str]:
        return [heading for heading, _ in self.columns]


@dataclass
class Variables:
    """Takes one column after another. `values` are those of the columns that are to be stored.

    `whose` has each row's owner. `visits` has the visits of each person.
    """

    sheet: Sheet
    whose: Sequence[Whose | None]
    visits: Mapping[str, Sequence[int]]
    known: Mapping[str, Variable]
    choices: Choices
    declarations: list[Variable] = field(default_factory=list)
    values: dict[Whose, dict[str, Value]] = field(default_factory=dict)

    def column(self, place: int) -> Column:
        heading, cells = self.sheet.columns[place]
        column = Column(heading, cells, self.choices.role(place, IGNORE))
        chosen = dict(self.choices.columns.get(place, {}))
        is_chosen, codes = chosen.pop("role", None), chosen.pop("codes", None)
        name = allowed.name_of(chosen.pop("name", None) or heading)
        if name == GROUP and differing(self._by_row(cells)):
            name = "visit_group"  # a group is the person's
        known = self.known.get(name)
        if not is_chosen:
            column.role, column.remark = self._proposed_role(heading, cells, name)
        if column.role == IGNORE:
            return column
        column.variable = known or Variable(name=name)
        try:
            if not known:
                allowed.check_name(name)
            if name == VISIT or any(taken.name == name for taken in self.declarations):
                raise InputError(f"Another column is named {name}. Rename one, or do not store it.")
            if known and not self.choices.is_pi:
                chosen, column.role = {}, str(known.kind)
            parsed = self._parsed(column, chosen)
            column.suspects = [c for c in parsed.suspects if not (known and c in known.levels)]
            if codes == "missing":
                missing = [*parsed.variable.missing, *column.suspects]
                parsed = self._parsed(column, chosen | {"missing": missing})
            column.variable = parsed.variable
            if column.suspects and not codes:
                code = listed(column.suspects, 5)
                raise InputError(f"{heading} has {code}, which may stand for a missing value.")
            if refusal := parsed.refusal(self.sheet.places):
                raise InputError(refusal.question)
            column.variable = self._take(parsed)
        except InputError as error:
            column.doubt = str(error)
        if known and (
            new := [level for level in column.variable.levels if level not in known.levels]
        ):
            column.remark = f"New levels: {listed(new, 12)}." if known.levels else ""
        return column

    def _by_row(self, cells: Sequence[str]) -> dict[Whose, Value]:
        values = parse(Variable(name=GROUP), cells).values
        rows = zip(self.whose, values, strict=True)
        return {whose: value for whose, value in rows if whose and value is not None}

    def _proposed_role(self, heading: str, cells: Sequence[str], name: str) -> tuple[str, str]:
        if heading in of_software(self.sheet.headings):
            return IGNORE, "The survey software adds this column."
        known = self.known.get(name)
        if known and known.kind == "number":
            return known.kind, ""
        if known and known.levels:  # only the labels that it lacks need a look
            new = parse(Variable(name=name, kind="category"), list(parse(known, cells).wrong))
            reason = allowed.why_not_proposed(new, 2 * len(cells)) if new.cells else ""
            return IGNORE if reason else "category", reason
        try:
            allowed.check_name(name)
        except InputError:
            return IGNORE, "To be stored, it needs another name."
        parsed = parse(Variable(name=name), cells, self.sheet.marks)
        rows = zip(self.whose, parsed.values, strict=True)
        n_people = len({whose[0] for whose, value in rows if whose and value is not None})
        if reason := allowed.why_not_proposed(parsed, n_people):
            return IGNORE, reason
        return str((known or parsed.variable).kind), ""

    def _parsed(self, column: Column, chosen: Mapping[str, object]) -> Parsed:
        """With the levels and the range that the cells propose, unless others were chosen."""
        assert column.variable
        name, cells, marks = column.variable.name, column.cells, self.sheet.marks
        variable = self.known.get(name)
        if variable is None:
            missing = chosen.get("missing", ())
            proposed = parse(Variable(name=name).changed(missing=missing), cells, marks).variable
            variable = proposed.changed(levels=(), exported=self.choices.is_pi)
        if not self.choices.is_pi:
            chosen = {field: value for field, value in chosen.items() if field != "exported"}
        variable = variable.as_kind(column.role, **chosen)
        if variable.levels and not chosen.get("levels"):
            present = [cell for cell in cells if not variable.is_missing(cell)]
            spelled = parse(Variable(name=name, kind="category"), present).variable.levels
            variable = variable.with_levels(spelled)
        return parse(variable, cells, marks)

    def _take(self, parsed: Parsed) -> Variable:
        name = parsed.variable.name
        labels = [whose[0] if whose else "" for whose in self.whose]
        values = collect(name, labels, self.whose, parsed.values)
        variable = allowed.check_declaration(level_of(parsed.variable, values))
        if variable.of == "person" and (moved := differing(values)):
            raise InputError(
                f"{name} is the person's, but differs between the visits of {moved[0]}. "
                "Make it the visit's, or give it another name."
            )
        for (person, visit), value in values.items():
            if variable.of == "person":
                visit = None
            elif visit is None and len(self.visits[person]) > 1:
                raise InputError(f"{name} is the visit's, so a column must say of which visit.")
            elif visit is None:
                [visit] = self.visits[person]
            self.values.setdefault((person, visit), {})[name] = value
        self.declarations.append(variable)
        return variable

    def of_people(self, ids: Mapping[str, int]) -> dict[tuple[int, int], Values]:
        """The values of these people, as `covariates.put` takes them."""
        return {
            (ids[person], visit or EVERY_VISIT): {n: value_text(v) for n, v in values.items()}
            for (person, visit), values in self.values.items()
            if person in ids
        }
