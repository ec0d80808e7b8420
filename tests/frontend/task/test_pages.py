"""Every page in every language, and the rules that the browser shares with the server."""

import re
from random import Random

import pytest

from rlwm.design import PRESETS
from rlwm.errors import InputError
from rlwm.plan import draw_plan
from rlwm_lab.domain.procedure import LANGUAGES, Procedure
from rlwm_lab.domain.texts import catalogue, fill, texts_of
from rlwm_lab.services.sessions.lifecycle import snapshot_of
from rlwm_lab.web.routes.task import SCRIPTS

MAKE_STAGE = """async (setup) => {
  const { Stage } = await import("/static/task/render.js");
  window.stage = new Stage(document.querySelector(".stage"), setup);
  return Object.keys((await import("/static/task/pages.js")).PAGES);
}"""
SHOW = """(view) => {
  stage.show(view);
  const { scrollHeight, clientHeight, scrollWidth, clientWidth, innerText } = stage.element;
  return { fits: scrollHeight <= clientHeight && scrollWidth <= clientWidth, text: innerText };
}"""
BLOCK_ENDS = """async (cases) => {
  const { isOver } = await import("/static/task/plan.js");
  return cases.map(([block, all]) => all.map((_, n) => isOver(block, all.slice(0, n + 1))));
}"""


def setup_of(taker):
    with taker.lab.database.read() as db:
        return snapshot_of(db, taker.session).stage_setup("")


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_page_is_whole_and_fits_the_screen(visit, language):
    taker = visit(language=language, questions=Procedure().questions)
    taker.person.play("consent")
    assert taker.page.locator("html").get_attribute("lang") == language.replace("_", "-")
    taker.person.say("Hello")
    details = {
        "values": {"key": "c", "block": 1, "blocks": 2, "number": 1, "name": "Span"},
        "progress": 0.5,
    }
    details |= {"code": "AB12", "link": "https://example.org", "note": "unreachable"}
    for name in taker.page.evaluate(MAKE_STAGE, setup_of(taker)):
        shown = taker.page.evaluate(SHOW, {"kind": "page", "page": name} | details)
        assert shown["fits"], name
        assert not re.search(r"undefined|[{}]", shown["text"]), name
    said = {
        taker.page.evaluate(SHOW, {"kind": "feedback", "feedback": feedback})["text"]
        for feedback in ("correct", "wrong", "miss")
    }
    assert len(said - {""}) == 3


def test_mirror_draws_nothing_foreign_whatever_a_browser_sends(visit):
    taker = visit()
    taker.person.play("consent")
    views = [
        {"kind": "stimulus", "picture": "../logout"},
        {"kind": "page", "page": "constructor"},
        {"kind": "page", "page": "complete", "code": "<img src=x>", "link": "javascript:0"},
        {"kind": "preview", "pictures": 3},
        {},
    ]
    found = taker.page.evaluate(
        """async ([setup, views]) => {
          const host = document.createElement("div");
          const mirror = (await import("/static/task/render.js")).createMirror(host, setup);
          return views.map((view) => mirror.show(view) ?? host.shadowRoot.querySelector("img, a"));
        }""",
        [setup_of(taker), views],
    )
    assert found == [None] * len(views)


def test_browser_and_server_end_every_block_at_the_same_trial(visit):
    rng = Random(1)
    cases = [
        (block, [rng.random() < accuracy for _ in block.sequence])
        for design in PRESETS.values()
        for seed, accuracy in enumerate((0.4, 0.7, 0.9, 1))
        for block in draw_plan(design, seed).blocks
    ]
    expected = [[block.is_over(run[: n + 1]) for n in range(len(run))] for block, run in cases]
    assert sum(any(ends[:-1]) for ends in expected) > 20
    sent = [[block.model_dump(), run] for block, run in cases]
    assert visit().page.evaluate(BLOCK_ENDS, sent) == expected


@pytest.mark.parametrize("language", ["pt_BR", "es"])
def test_translations_have_the_same_keys_groups_and_placeholders(language):
    def estimate(texts):
        return [
            (text.key, text.group, set(text.placeholders), bool(text.default)) for text in texts
        ]

    assert estimate(catalogue(language).values()) == estimate(catalogue("en").values())


def test_every_text_that_a_script_names_is_in_the_catalogue():
    source = "".join(file.read_text(encoding="utf-8") for file in SCRIPTS.rglob("*.js"))
    assert set(re.findall(r"texts\.([a-z_]+)", source)) <= catalogue("en").keys()


def test_lab_wording_replaces_ours_in_its_own_language_only():
    procedure = Procedure(texts={"es": {"break": "Bloque {block} {x y}"}})
    assert fill(texts_of(procedure, "es")["break"], block="{blocks}") == "Bloque {blocks} {x y}"
    assert texts_of(procedure)["break"] == catalogue("en")["break"].default
    with pytest.raises(InputError, match=r"no placeholder \{name\}. It has: \{block\}, \{blocks\}"):
        catalogue("es")["break"].check("Hola {name}")
