"""The example's digit span, installed and chosen as the guide says."""

import shutil

from tests.support.data import ROOT

EXAMPLE = ROOT / "examples" / "steps" / "digit_span"


def install(lab):
    return shutil.copytree(EXAMPLE, lab.settings.steps / "digit_span")


def choose(pi, study, **settings):
    """The study becomes a digit span and then the learning task."""
    form = {
        "step_kind": ["digit_span", "learning"],
        "step_start": ["itself"] * 2,
        "step_url": [""] * 2,
    }
    form |= {f"step_digit_span.{name}": [value, ""] for name, value in settings.items()}
    return pi.post(f"/studies/{study.id}/settings/steps", data=form)


def change(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")
