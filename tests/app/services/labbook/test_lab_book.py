import re

from rlwm_lab.domain.entry_kinds import group_of
from rlwm_lab.services.labbook import book
from rlwm_lab.services.labbook.search import search
from rlwm_lab.tables.labbook import Entry
from tests.support.staff import staff_client
from tests.support.supervision import MARKUP, at_work


def test_entries_are_found_by_any_word_and_by_group(lab):
    study = lab.new_study()
    client, path = staff_client(lab, "experimenter", study), f"/studies/{study.id}/lab-book"
    first, second = at_work(lab, study), at_work(lab, study)
    first.events("focus_lost")
    second.send([second.record("chat", text="Ótimo")])
    client.post(f"{second.path}/pause")
    client.post(path, data={"text": "100% of the lights went out"})
    client.post(path, data={"text": "A dog barked", "participant": "p002"})

    def found(words, group=None):
        with lab.database.read() as db:
            return [(entry.kind, code) for entry, code in search(db, study.id, words, group, None)]

    assert found("DOG p002") == [("note", "P002")]
    assert found("%") == [("note", None)]
    assert found("left the tab") == [("focus_lost", "P001")]
    assert found("ótimo") == [("chat", "P002")]
    assert found(client.staff.name, "control") == [("pause_ordered", "P002")]
    entries = lab.rows(Entry, study_id=study.id)[::-1]
    for group in ("event", "alert", "control", "chat", "note"):
        kinds = [entry.kind for entry in entries if group_of(entry.kind, entry.author) == group]
        assert [kind for kind, _ in found("", group)] == kinds != []


def test_a_note_is_text_and_needs_a_participant_who_exists(sqlite_lab):
    client, path = staff_client(sqlite_lab), f"/studies/{sqlite_lab.new_study().id}/lab-book"
    refusal = client.post(path, data={"text": "Late", "participant": "P404"})
    assert "no participant P404" in refusal.json()["message"]
    client.post(path, data={"text": MARKUP})
    page = client.get(path, params={"q": MARKUP}).text
    assert page.count("&lt;img src=x") == 2
    assert "<img src=x" not in page


def test_a_long_book_is_read_page_by_page(sqlite_lab):
    study, client = sqlite_lab.new_study(), staff_client(sqlite_lab)
    with sqlite_lab.database.write() as db:
        for number in range(230):
            book.record_for_study(db, study.id, "note", text=f"line-{number}", by="Someone")
    read, paths = [], [f"/studies/{study.id}/lab-book"]
    while paths:
        page = client.get(paths[0].replace("&amp;", "&")).text
        read += map(int, re.findall(r"line-(\d+)", page))
        paths = re.findall(r'href="([^"]+)">Older', page)
    assert read == list(range(230))[::-1]
