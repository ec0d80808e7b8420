"""Every table that staff bring goes through one preview. The browser sends the file each time."""

import re
from collections import defaultdict

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import FormData

from rlwm.common.words import comma_separated
from rlwm_lab.domain.preview import MOST_ROWS_SHOWN, Choices, Preview
from rlwm_lab.web.forms import fields, variable_form
from rlwm_lab.web.pages import redirect, templates


def choices(request: Request, form: FormData) -> Choices:
    """The page sends only the fields that somebody has changed."""
    columns: dict[int, dict[str, str]] = defaultdict(dict)
    for name in form:
        if field := re.fullmatch(r"column\.(\d{1,4})\.(\w+)", name):
            columns[int(field[1])][field[2]] = fields.text(form, name)
    return Choices(
        {
            place: variable_form.read(typed)
            | {n: typed[n] for n in ("role", "codes") if n in typed}
            for place, typed in columns.items()
        },
        by=fields.text(form, "by"),
        visits=comma_separated(fields.text(form, "visits")),
        store="store" in form,
        is_pi=request.state.role == "pi",
    )


def answer(
    request: Request, form: FormData, taken: Preview | str, then: str, verb: str
) -> Response:
    """The preview for static/staff/preview.js or, once the file is stored, the page `then`."""
    if isinstance(taken, str):
        return redirect(request, then, taken)
    html = (
        templates()
        .get_template("preview.html")
        .render(
            preview=taken,
            posted={name: fields.text(form, name) for name in form},
            is_pi=request.state.role == "pi",
            verb=verb,
            most_rows=MOST_ROWS_SHOWN,
        )
    )
    # A script that asks to store must not take a preview for success.
    is_refused = "store" in form
    body = {"preview": html, "message": " ".join(taken.all_doubts)}
    return JSONResponse(body, 422 if is_refused else 200)
