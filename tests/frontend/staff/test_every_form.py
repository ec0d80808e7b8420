"""No form undoes a colleague's change or loses one's own. A new form is held to this unasked."""

import re
from collections import defaultdict

from tests.app.web.test_every_route import NEEDS
from tests.frontend.staff.pages import furnish
from tests.support.data import ROOT
from tests.support.staff import log_in

# The routes that need no stale check, by the ends of their paths. Every other one must have it.
OVERWRITE_NOTHING = {
    "they log in or out, or ask for the password": (
        *("/login", "/login/code", "/logout", "/welcome/{token}", "/welcome/{token}/join"),
        *("/account/password", "/second-factor/recovery-codes", "/second-factor/remove"),
        "/account/second-factor",
    ),
    "they are a participant's": ("/join/{token}", "/begin", "/messages"),
    "they only add": (
        *("/studies", "/import", "/invitations", "/chat", "/notes", "/lab-book", "/tokens"),
        *("{study_id}/people", "/preview", "/rehearsal", "/results/upload", "/admin/backups"),
        *("/settings/pictures", "{staff_id}/reset"),
    ),
    "they send back no value that the page showed": (
        *("/covariates/file", "/variables/remove", "/admin/second-factor"),
    ),
    "they change nothing that is stored": (
        *("/confidential", "/design/check", "/bonuses/{file_id}", "/results/update", "/retry"),
    ),
    "they do one thing to one named row, which a second time is nothing or a refusal": (
        *("/pause", "/resume", "/stop", "/release", "/acknowledge", "/confirm-identity"),
        *("/safety/{answer_id}", "/assign", "/rehearsal/end", "/cancel", "/revoke", "/withdraw"),
        *("/erase", "/delete", "{file_id}/remove", "{upload_id}/remove", "{staff_id}/remove"),
        "/pictures/remove",
    ),
}

FORMS = """() => [...document.querySelectorAll("button")]
  .filter((button) => button.type === "submit" && button.form?.getAttribute("method") === "post")
  .map((button) => {
    const action = button.getAttribute("formaction") ?? button.form.getAttribute("action") ?? "";
    const { pathname, search } = new URL(action, location);
    const fields = [...new FormData(button.form, button)];
    return [pathname + search, fields.filter(([, value]) => typeof value === "string")];
  })"""

POST = """async ([path, fields]) => {
  const [headers, body] = [{ Accept: "application/json" }, new URLSearchParams(fields)];
  return (await fetch(path, { method: "POST", headers, body })).status;
}"""

# Changes each field in turn, and names those whose change could be left behind without a question.
UNGUARDED = """() => {
  const asks = () => !dispatchEvent(new Event("beforeunload", { cancelable: true }));
  if (asks()) return ["the page asks although nothing was changed"];
  const unguarded = [];
  for (const form of document.querySelectorAll("form[method=post]")) {
    if (form.matches(":has([type=password], [autocomplete=one-time-code])")) continue;
    const dialog = form.closest("dialog");
    dialog?.show();
    for (const field of form.elements) {
      const skipped = "button, [type=hidden], [type=file], [type=radio]:checked";
      if (!field.matches("[name]:enabled") || field.matches(skipped) || field.length < 2) continue;
      if (field.options) field.selectedIndex = (field.selectedIndex + 1) % field.length;
      else if (/checkbox|radio/.test(field.type)) field.checked = !field.checked;
      else field.value = field.type === "datetime-local" ? "2041-01-01T10:00" : `${field.value}1`;
      if (!asks()) unguarded.push(field.name);
      form.reset();
    }
    dialog?.close();
  }
  return unguarded;
}"""

UNCONFIRMED = """() => [...document.querySelectorAll("form[method=post] button")]
  .filter((button) => button.type === "submit" && !button.closest("[data-confirm], dialog"))
  .map((button) => button.getAttribute("formaction") ?? button.form.getAttribute("action") ?? "")
  .filter((action) => /[/](remove|withdraw|revoke|end|erase|delete)([?]|$)/.test(action))"""


def route_of(path):
    for route in NEEDS:
        if re.fullmatch(re.sub(r"{\w+}", r"\\d+", route), f"POST {path.partition('?')[0]}"):
            return route
    raise AssertionError(f"No route takes the form of {path}")


def needs_check(route):
    return route.startswith("POST") and not route.endswith(sum(OVERWRITE_NOTHING.values(), ()))


def post_stale_forms(page, answers):
    """Posts each form whose route has not yet refused one, as if a colleague had saved since."""
    # These two check only the rows that are ticked, and the cells that are changed.
    page.evaluate("document.querySelector('[name=session][type=checkbox]')?.click()")
    if (cell := page.locator("#sheet [value='100']")).count():
        cell.fill("101")
    for path, fields in page.evaluate(FORMS):
        if needs_check(route := route_of(path)) and 409 not in answers[route]:
            stale = [[name, "stale" if name == "seen" else value] for name, value in fields]
            answers[route].add(page.evaluate(POST, [path, stale]))


def test_every_form_asks_before_a_loss_and_refuses_a_stale_page(idle_lab, new_page):
    _, paths = furnish(idle_lab)
    log_in(page := new_page(), idle_lab)
    page.on("dialog", lambda dialog: dialog.accept())
    unasked, answers = {}, defaultdict(set)
    for path in paths:
        assert page.goto(idle_lab.url + path).ok, path
        unasked[path] = page.evaluate(UNGUARDED) + page.evaluate(UNCONFIRMED)
        post_stale_forms(page, answers)
    assert {path: names for path, names in unasked.items() if names} == {}
    unchecked = [route for route in filter(needs_check, NEEDS) if 409 not in answers[route]]
    assert not unchecked, [(route, answers[route]) for route in unchecked]


def test_no_field_drops_typed_characters():
    """A number field drops a comma, and a length limit the end of what is pasted."""
    frontend = ROOT / "frontend" / "rlwm_frontend"
    files = [*frontend.glob("templates/**/*.html"), *frontend.glob("static/[!v]*/**/*.js")]
    dropping = re.compile(r'^(?!.*type="search").*(type(=|: )"number"|maxlength[=:])', re.I | re.M)
    assert [file.name for file in files if dropping.search(file.read_text("utf-8"))] == []
