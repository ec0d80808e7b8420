import io
from datetime import UTC, date, datetime, time

import pytest
import xlsxwriter

from rlwm.errors import InputError
from rlwm_lab.domain.preview import Choices
from rlwm_lab.services.schedule.spreadsheet_import import read_list
from rlwm_lab.services.schedule.zones import zone_named
from rlwm_lab.tables.accounts import Staff
from tests.support.data import ROOT

NO_CHOICES = Choices()
TEAM = [Staff(id=1, username="first", name="First Experimenter")]
AT = datetime(2027, 3, 15, 17, 30, tzinfo=UTC)
NO_ZONES = ("Etc/GMT+3", "EST", "GMT", "Brazil", "Georgia", "San Juan", "Mountain Time", "time")


def read(content, name="list.csv", order=None, choices=NO_CHOICES):
    content = content.encode() if isinstance(content, str) else content
    listed = read_list(name, content, TEAM, {"time_zone": "America/Sao_Paulo"}, order, choices)
    if doubts := listed.problems + [
        column.doubt for column in listed.columns if column and column.doubt
    ]:
        raise InputError(" ".join(doubts))
    return listed


def other_columns(listed):
    pairs = zip(listed.sheet.headings, listed.columns, strict=True)
    return [heading for heading, column in pairs if column is None]


def facts(listed):
    [entry] = listed.entries
    who = entry.invitee.identity
    return who.name, who.email, entry.booking.starts_at


@pytest.mark.parametrize(
    "content",
    [
        "name,email,appointment\nAção Teste,a@example.org,2027-03-15 14:30",
        "Lista\r\n\r\nNOME;E-mail;Data;Horário\r\n"
        "Ação Teste;a@example.org;15/03/2027;14h30\r\n;;;".encode("cp1252"),
        "Participante;E-mail;Data da sessão;Horário da sessão\n"
        "Ação Teste;a@example.org;15/03/2027;14:30",
        "name,email,Session date and time,Cidade\nAção Teste,a@example.org,2027-03-15 17:30,Lisboa",
        "Your name,E-mail pessoal,date\nAção Teste,a@example.org,2027-03-15 14:30",
        "First name\tLast name\tEmail\tDate\tTime\nAção\tTeste\ta@example.org\t3/15/27\t2:30 PM",
        "name,email,appointment,Time zone\nAção Teste,a@example.org,2027-03-15T18:30:00,berlin",
        "nombre,correo,fecha,zona horaria\nAção  Teste,a@example.org,15.03.2027 14:30,São Paulo",
    ],
)
def test_lists_as_people_save_them_read_alike(content):
    assert facts(read(content)) == ("Ação Teste", "a@example.org", AT)


def test_a_workbook_with_date_and_time_cells_reads_alike():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["Name", "Email", "Date", "Time", "Notes"])
        sheet.write_row(1, 0, ["Ação Teste", "a@example.org"])
        sheet.write(1, 2, date(2027, 3, 15), workbook.add_format({"num_format": "dd/mm/yyyy"}))
        sheet.write(1, 3, time(14, 30), workbook.add_format({"num_format": "hh:mm"}))
    listed = read(file.getvalue(), "list.xlsx")
    assert facts(listed) == ("Ação Teste", "a@example.org", AT)
    assert other_columns(listed) == ["Notes"]


def test_the_order_of_day_and_month_is_never_guessed():
    rows = "name,appointment\nA,03/04/2027 10:00\n"
    with pytest.raises(InputError, match=r"row 2.*day or the month first"):
        read(rows)
    assert read(rows, order="month_first").entries[0].booking.starts_at.month == 3
    assert read(rows + "B,13/04/2027 10:00").entries[0].booking.starts_at.month == 4
    with pytest.raises(InputError, match="row 4"):
        read(rows + "B,13/04/2027 10:00\nC,04/13/2027 10:00")


def test_language_experimenter_and_code_are_read():
    [entry] = read(
        "code,language,experimenter,appointment\n007,Português,first experimenter,2027-03-15 9:00"
    ).entries
    assert (entry.invitee.code, entry.invitee.language) == ("007", "pt_BR")
    assert entry.booking.experimenter is TEAM[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("age,sex\n20,f", "needs a column headed name"),
        ("name,email", "rows"),
        ("name,quando\nA,15/03/2027 14:30", "may be those of appointments"),
        ("name,date,lives\nA,2027-03-15 14:30,Lisboa", "lives has places"),
        ("name\nA\n---", "row 3: a participant needs a name"),
        ("name,nome\nA,B", '"name" and "nome" mean the same'),
        ("name,date\nA,15 Mar 14:30", "not a date with a time"),
        ("name,date\nA,15 Mar 2027 2", "not a date with a time"),
        *[(f"name,tz\nA,{zone}", "not a time zone") for zone in NO_ZONES],
        ("name,email\nA,nobody", 'row 2: "nobody" is not an e-mail'),
        ("name,phone\nA,5.55191E+12", "not a phone number"),
        ("name,date\nA,2027-03-15", "not a date with a time"),
        ("name,date\nA,2027-02-30 10:00", "not a date with a time"),
        ("name,date\nA,2027-03-15 10:00+02:00", "not a date with a time"),
        ("name,tz\nA,UTC-3", "not a time zone"),
        ("name,date,tz\nA,2027-03-28 02:30,Berlin", "clocks of Europe/Berlin change"),
        ("name,date,tz\nA,2027-10-31 02:30,Berlin", "clocks of Europe/Berlin change"),
        ("name,language\nA,Klingon", "must be en, pt_BR or es"),
        ("name,date,experimenter\nA,2027-03-15 10:00,second", "use one of: first"),
        ("name,code\nA,P001-v2", "cannot be a code"),
        pytest.param("name\n" + "A\n" * 5001, "1 to 5,000 rows", id="long"),
    ],
)
def test_a_wrong_list_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("zone", "names"),
    [
        ("America/Sao_Paulo", "Brasília; Horário de Brasília; Brazil/East; (UTC-03:00) Brasilia"),
        ("Europe/Lisbon", "Lisboa; Portugal; europe/lisbon; Lisboa, Portugal"),
        ("Europe/Berlin", "Alemanha; Berlin, Germany; W. Europe Standard Time"),
        ("America/New_York", "Nova York; Nueva York; Nova Iorque; new york"),
        ("America/Mexico_City", "Ciudad de México; Cidade do México; Mexico/General"),
        ("Europe/London", "Londres"),
    ],
)
def test_a_zone_is_known_by_its_city_in_each_language(zone, names):
    assert {zone_named(name).key for name in names.split("; ")} == {zone}


@pytest.mark.parametrize(
    "written",
    [
        "15/03/2027 14h30min",
        "15 Mar 2027 14:30",
        "2:30 PM, 15 March 2027",
        "15-mar-27 14.30",
        "Mar 15, 2027 2:30 pm",
        "Monday, March 15th, 2027 at 2.30pm",
        "segunda-feira, 15 de março de 2027 às 14 h 30",
        "lun, 15 de marzo del 2027 a las 14:30 hrs",
        "seg. 15/03/2027 - 14:30h",
    ],
)
def test_dates_and_times_are_read_as_people_write_them(written):
    assert read(f'name,date\nA,"{written}"').entries[0].booking.starts_at == AT


def test_of_several_phones_the_mobile_is_kept_and_somebody_elses_never():
    listed = read(
        "Nome;Telefone;Telefone celular;E-mail 1;E-mail 2;Telefone do responsável\n"
        "A;11111;22222;;a@example.org;99999\nB;33333;;b@example.org;c@example.org;99999"
    )
    people = [entry.invitee.identity for entry in listed.entries]
    assert [person.phone for person in people] == ["22222", "33333"]
    assert [person.email for person in people] == ["a@example.org", "b@example.org"]
    assert other_columns(listed) == ["Telefone do responsável"]


def test_the_people_are_found_on_a_later_sheet():
    workbook = ROOT / "tests" / "data" / "field" / "people_on_second_sheet.xlsx"
    listed = read(workbook.read_bytes(), workbook.name)
    assert [entry.invitee.identity.email for entry in listed.entries] == ["made.up@example.org"]
    assert listed.sheet.other_sheets == ["Notes"]


@pytest.mark.parametrize("place", ["Santiago, Spain", "Brazil", "Georgia"])
def test_a_place_that_may_have_another_clock_is_refused(place):
    with pytest.raises(InputError, match="not a time zone"):
        zone_named(place)


def test_a_columns_meaning_can_be_chosen():
    choices = Choices({0: {"role": "name"}, 1: {"role": "email"}, 2: {"role": "appointment"}})
    listed = read("quem,onde,quando\nAção Teste,a@example.org,15/03/2027 14:30", choices=choices)
    assert facts(listed) == ("Ação Teste", "a@example.org", AT)
