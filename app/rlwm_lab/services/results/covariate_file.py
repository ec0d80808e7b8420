"""A file of covariates: whose its rows are, and storing them. It runs in a process of its own."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select

from rlwm import variables as library
from rlwm.common.words import counted
from rlwm.errors import Doubt, InputError
from rlwm.variables.joining import CODE, KEYS, VISITS, Whose
from rlwm_lab.domain.preview import VARIABLE_ROLES, Choices, Column, Preview
from rlwm_lab.services.jobs.processes import File, Installation
from rlwm_lab.services.studies import covariates, rules, variables
from rlwm_lab.services.studies.columns import Sheet, Variables
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import IN_DATA, Session
from rlwm_lab.tables.studies import Identity, Person
from rlwm_lab.tables.uploads import UploadedTrials

MAX_ROWS = 20_000
ROLES = {"key": "Whose row it is", "visit": "Which visit"} | VARIABLE_ROLES


def take(
    here: Installation, files: list[File], study_id: int, choices: Choices, by: str
) -> Preview | str:
    """The preview or, once the file is stored, a notice. An empty cell changes nothing."""
    with here.database.read() as db:
        study = rules.get(db, study_id)
        known, (sessions, ids) = variables.editable(db, study), _sessions(db, study_id)
        visit_names = choices.visits or variables.of_study(db, study)[library.VISIT].levels
    sheet = Sheet.read(*files[0], [*KEYS, *VISITS, *known], MAX_ROWS)
    kinds = [kind for session in sessions for kind, label in session.known_as.items() if label]
    preview = Preview(ROLES, kinds=list(dict.fromkeys([CODE, *kinds])))
    preview.has_visits = any(session.visit > 1 for session in sessions)
    # Until the rows have owners, each stands for a person of its own.
    whose: list[Whose | None] = [(place, None) for place in sheet.places]
    roles = {place: choices.role(place, "") for place in range(len(sheet.columns))}
    try:
        found = _join(sheet, roles, sessions, choices, visit_names)
    except InputError as error:
        preview.doubts.append(error.question if isinstance(error, Doubt) else str(error))
        usual = [n for n, name in enumerate(sheet.headings) if library.column_name(name) in KEYS]
        if len(usual) == 1 and "key" not in roles.values():
            roles[usual[0]] = roles[usual[0]] or "key"
    else:
        whose, preview.summary = found.whose, found.in_words()
        for role, heading in (("key", found.key), ("visit", found.visit)):
            roles |= {sheet.headings.index(heading): role} if heading else {}
        _list_rows(preview, sheet, found)
    visits = defaultdict(list, {place: [1] for place in sheet.places})
    for session in sessions:
        visits[session.person].append(session.visit)
    read = Variables(sheet, whose, visits, known, choices)
    preview.columns = [
        Column(*sheet.columns[place], role) if role in ("key", "visit") else read.column(place)
        for place, role in roles.items()
    ]
    if not (read.declarations or preview.all_doubts):
        preview.doubts.append("No column would be stored. Choose what each one holds.")
    if not choices.store or preview.all_doubts:
        return preview
    with here.database.write() as db:
        study = rules.get_locked(db, study_id)
        if _sessions(db, study_id)[0] != sessions:
            raise InputError("The participants have changed meanwhile. Check the file again.")
        covariates.declare(db, study, read.declarations)
        changed = covariates.put(db, study, read.of_people(ids))
        rules.note_change(db, study, f"covariates: {', '.join(changed)}" if changed else "", by=by)
    names = ", ".join(variable.name for variable in read.declarations)
    return f"Stored {names} for {counted(len({who for who, _ in read.values}), 'participant')}."


def _join(
    sheet: Sheet,
    roles: dict[int, str],
    sessions: list[library.Session],
    choices: Choices,
    visit_names: Sequence[str],
) -> library.Join:
    """A column that was given another role is not proposed as the key or the visit."""
    key, visit = ([sheet.headings[n] for n in roles if roles[n] == r] for r in ("key", "visit"))
    if len(key) > 1 or len(visit) > 1:
        raise InputError("Only one column can say whose a row is, and only one which visit.")
    free = [sheet.columns[place] for place, role in roles.items() if role not in VARIABLE_ROLES]
    return library.join(
        dict(reversed(free)),  # of two columns with one heading, the first
        sessions,
        key=next(iter(key), ""),
        by=choices.by,
        visit=next(iter(visit), None),
        visit_names=visit_names,
    )


def _list_rows(preview: Preview, sheet: Sheet, found: library.Join) -> None:
    """Those that match nobody come first."""
    preview.header = ["Row", found.key, "Is", "By the"]
    rows = zip(sheet.places, found.labels, found.whose, found.by, strict=True)
    preview.rows = [
        (place.rpartition(" ")[2], label, _owner(whose), kind)
        for place, label, whose, kind in sorted(rows, key=lambda row: row[2] is not None)
    ]


def _owner(whose: Whose | None) -> str:
    if whose is None:
        return "Nobody here"
    return whose[0] if whose[1] is None else f"{whose[0]}, visit {whose[1]}"


def _sessions(db: Db, study_id: int) -> tuple[list[library.Session], dict[str, int]]:
    """Each with all that its person is known as, and people's ids by their codes."""
    rows = db.execute(
        select(Session.participant, Session.visit, Person.code, Identity, UploadedTrials.upload_id)
        .select_from(Session)
        .join(Session.person)
        .join(Person.identity)
        .outerjoin(UploadedTrials, UploadedTrials.session_id == Session.id)
        .where(Session.study_id == study_id, IN_DATA)
        .order_by(Session.id)
    ).all()
    uploads = {row.code: row.upload_id for row in rows if row.upload_id}
    sessions = []
    for label, visit, code, who, _ in rows:
        # An uploaded person's name is the label that their file had.
        name = f"label in upload {uploads[code]}" if code in uploads else "name"
        known_as = {
            name: who.name,
            "e-mail address": who.email,
            "recruitment ID": who.recruitment_id,
        }
        sessions.append(library.Session(label, code, visit, known_as))
    return sessions, {code: who.person_id for _, _, code, who, _ in rows}
