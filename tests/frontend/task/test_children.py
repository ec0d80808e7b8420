"""A study for children, as the guardian and the child see it."""

import re

import pytest
from playwright.sync_api import expect

from rlwm_lab.domain.procedure import LANGUAGES
from rlwm_lab.domain.texts import catalogue
from tests.frontend.task.visit import ONE_BLOCK

FOR_CHILDREN = ONE_BLOCK.changed(for_children=True)
MOST_WORDS_IN_A_SENTENCE = 16


def test_the_guardian_and_then_the_child_agree_and_the_child_gets_simple_words(visit):
    session = visit(FOR_CHILDREN, texts={"en": {"rules": "The lab's own rules."}})
    stage = session.page.locator(".stage")
    session.person.play("guardian_consent")
    expect(stage).to_contain_text("Your child will see pictures")
    session.person.play("assent")
    session.reload()
    expect(stage).to_contain_text("You can say no")
    session.person.play("instructions")
    expect(stage).to_contain_text("It is fine to make mistakes")
    session.person.play("rules")
    expect(stage).to_contain_text("The lab's own rules.")
    session.finishes_with_every_press_stored_once()
    stored = session.lab.session(session.session)
    assert (stored.guardian_consent_version, stored.assent_version) == (1, 1)


@pytest.mark.parametrize(("page", "no"), [("guardian_consent", "decline"), ("assent", "dissent")])
def test_a_no_from_either_is_a_decline(visit, page, no):
    session = visit(FOR_CHILDREN)
    session.person.play(page)
    for button in (no, "end"):
        session.person.click(button)
    session.person.sees("declined")
    stored = session.lab.session(session.session)
    assert (stored.status, stored.guardian_consent_version) == ("declined", None)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_childs_texts_have_short_sentences(language):
    texts = catalogue(language).values()
    theirs = [text.default for text in texts if text.key.startswith(("child.", "assent"))]
    sentences = re.split(r"[.!?:\n]", "\n".join(theirs))
    assert len(theirs) > 30
    assert [words for words in sentences if len(words.split()) > MOST_WORDS_IN_A_SENTENCE] == []
