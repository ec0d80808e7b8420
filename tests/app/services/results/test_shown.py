"""Exports say what was shown, also for uploaded trials and a lab's own pictures."""

import pandas as pd

from tests.analysis.reading.samples import person
from tests.app.services.pictures.test_pictures import folder
from tests.support.downloads import Downloads
from tests.support.participant import TINY


def test_uploads_keep_their_feedback_and_own_pictures_their_names(sqlite_lab):
    study = sqlite_lab.new_study(TINY)
    downloads = Downloads(sqlite_lab, study)
    pi, pictures = downloads.pi, f"{downloads.path}/settings/pictures"
    pi.post(pictures, files=folder("cars", 2, 0) + folder("hats", 2, 200)).raise_for_status()
    pi.post(f"{pictures}/source", data={"source": "own"}).raise_for_status()
    sqlite_lab.play(sqlite_lab.invite(study))

    first, second = (person(label).head(81).assign(participant="1") for label in "12")
    feedback = first["correct"].mask(first["trial"] % 7 == 0, 1 - first["correct"]).astype(int)
    shown = {"feedback": feedback, "points": feedback - 1.0, "condition": "loss", "picture": "a/b"}
    for table in (first.assign(**shown), second):
        files = {"files": ("trials.csv", table.to_csv(index=False).encode())}
        pi.post(
            f"{downloads.path}/results/upload", files=files, data={"store": True}
        ).raise_for_status()

    played, own_rows, other = (rows for _, rows in downloads.table("trials").groupby("participant"))
    names = {f"{category}/{n}" for category in ("cars", "hats") for n in (0, 30)}
    assert set(played["picture"].str.removesuffix(".png")) == names
    assert own_rows[list(shown)].to_numpy().tolist() == pd.DataFrame(shown).to_numpy().tolist()
    assert other["feedback"].tolist() == other["correct"].tolist()
