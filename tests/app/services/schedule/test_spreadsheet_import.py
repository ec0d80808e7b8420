import io
from datetime import UTC, date, datetime, time

import pytest
import xlsxwriter

from rlwm.errors import InputError
from rlwm_lab.services.schedule.spreadsheet_import import read_list
from rlwm_lab.tables.accounts import Staff

TEAM = [Staff(id=1, username="first", name="First Experimenter")]
AT = datetime(2027, 3, 15, 17, 30, tzinfo=UTC)


def read(content, name="list.csv", order=None):
    content = content.encode() if isinstance(content, str) else content
    return read_list(name, content, TEAM, {"time_zone": "America/Sao_Paulo"}, order)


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
    assert listed.unused_columns == ["Notes"]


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
        ("name\nA\n---", "row 3: a participant needs a name"),
        ("name,phone,mobile\nA,123456,123456", '"phone" and "mobile" mean the same'),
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
