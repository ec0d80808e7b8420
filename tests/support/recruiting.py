"""A study with an open link."""

import html
import re
from urllib.parse import urldefrag

from rlwm_lab.tables.sessions import Session
from tests.support.participant import TINY
from tests.support.staff import staff_client, stranger

PID = "5f3c2a1b9d8e7f6a5b4c3d2e"
FILLED_IN = {
    "{{%STUDY_ID%}}": "60d9aadeb86739de712faee0",
    "{{%SESSION_ID%}}": "60f6acb180a7b59ac0621f9e",
}


def task_page(answer):
    return urldefrag(answer.json()["location"]).url


class Recruiting:
    def __init__(self, lab, **settings):
        self.lab, self.study = lab, lab.new_study(TINY)
        self.pi = staff_client(lab, "pi", self.study)
        self.page = f"/studies/{self.study.id}/settings/recruitment"
        self.settings = {"platform": "prolific", "places": 2, "is_open": "on"} | settings
        self.pi.post(self.page, data=self.settings).raise_for_status()
        self.link = html.unescape(re.search("<pre>(.*)</pre>", self.pi.get(self.page).text)[1])

    def link_of(self, who):
        link = self.link
        for placeholder, value in (
            FILLED_IN | {"{{%PROLIFIC_PID%}}": who, "%SURVEY_CODE%": who}
        ).items():
            link = link.replace(placeholder, value)
        return link

    def join(self, who):
        return stranger(self.lab).post(self.link_of(who))

    @property
    def sessions(self):
        return self.lab.rows(Session, study_id=self.study.id)
