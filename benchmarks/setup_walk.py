"""The deployment page from `rlwm setup` on. `setup.py` runs this inside the Debian that it made."""

import os
import re
import ssl
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import httpx

from tests.support.mail import SENDER, Inbox, zone_in_daytime
from tests.support.waiting import eventually
from tests.support.wire import Wire

OFFSITE, KEY_FILE = Path("/srv/offsite"), Path("/root/key.txt")
TRUSTED = "/etc/ssl/certs/ca-certificates.crt"
QUESTIONNAIRE = {
    "name": "mood",
    "scale": "0 = Never\n1 = Often",
    "items": "name,text,alert\ndark,I had dark thoughts.,1\n",
}
BEGAN = time.monotonic()


def say(what: str) -> None:
    print(f"== {time.monotonic() - BEGAN:4.0f} s  {what}")


def shell(command: str, typed: str = "") -> str:
    done = subprocess.run(command, shell=True, input=typed, capture_output=True, text=True)
    print(f"$ {command}\n{done.stdout}{done.stderr}")
    done.check_returncode()
    return done.stdout


def arrival(inbox: Inbox, words: str):
    return eventually(lambda: [mail for mail in inbox.messages if words in mail["Subject"]], 120)[0]


def set_up(domain: str, inbox: Inbox) -> str:
    """Gives the link for the first account."""
    OFFSITE.mkdir(exist_ok=True)
    OFFSITE.chmod(0o777)
    answers = [domain, inbox.settings["smtp_url"], SENDER, str(OFFSITE), "", "y", ""]
    printed = shell("sudo /opt/rlwm/bin/rlwm setup --https own-authority", "\n".join(answers))
    KEY_FILE.write_text(re.search(r"AGE-SECRET-KEY-\w+", printed)[0])
    assert shell("stat -c '%U:%G %a' /etc/rlwm/rlwm.env") == "root:rlwm 640\n"
    say("The service is set up")
    return re.search(r"https://\S+/welcome/\w+", printed)[0]


def run_a_study(domain: str, first_link: str, inbox: Inbox) -> None:
    trust, headers = ssl.create_default_context(cafile=TRUSTED), {"Accept": "application/json"}
    pi = httpx.Client(base_url=f"https://{domain}", verify=trust, headers=headers, timeout=60)

    def post(path: str, **form: object) -> str:
        answer = pi.post(path, data=form)
        assert answer.is_success, answer.text
        return answer.json()["location"]

    post(first_link, username="pi", name="The PI", password="correct horse battery")
    post("/account/notices", email="pi@example.org")
    study = post("/studies", name="Pilot", preset="short", supervision="unsupervised")
    post(f"{study}/settings/steps/questionnaire", **QUESTIONNAIRE)
    zone = zone_in_daytime()
    post(f"{study}/settings/mail", on="reminder", time_zone=zone)
    soon = f"{datetime.now(ZoneInfo(zone)) + timedelta(hours=1):%Y-%m-%d %H:%M}"
    post(f"{study}/people", name="A", email="a@example.org", appointment=soon, time_zone=zone)
    link = re.search(r"https://\S+/p/\w+", arrival(inbox, "reminder").text)[0]
    say("The participant has the reminder")

    os.environ["SSL_CERT_FILE"] = TRUSTED
    shell(f"/opt/rlwm/bin/rlwm bots {link} --speed 200")
    assert ",complete," in pi.get(f"{study}/downloads/sessions.csv").text
    say("A bot has finished the session over HTTPS, by the reminder's link")

    # Bots give no marked answer, so a second participant sends one.
    other = Wire(shell("sudo rlwm invite Pilot").strip())
    answer = {"questionnaire": "mood", "trial": 1, "answer": 1, "rt_ms": 900}
    other.send([*other.welcome(), other.record("item", **answer)])
    assert f"https://{domain}/safety" in arrival(inbox, "safety answer").text
    say("The PI has the safety notice")

    eventually(lambda: len(pi.get(f"{study}/downloads/parameters.csv").text.splitlines()) > 1, 400)
    say("The worker has fitted the session")


def first(domain: str, inbox: Inbox) -> None:
    run_a_study(domain, set_up(domain, inbox), inbox)
    eventually(lambda: list(OFFSITE.glob("*.zip.age.sha256")), 120)
    shell("sudo rlwm doctor --mail-to it@example.org")
    arrival(inbox, "A test")
    assert shell("sudo rlwm setup --yes").count("stays as it is") == 5
    say("A second set-up has changed nothing")


def after_reboot(_domain: str, _inbox: Inbox) -> None:
    def is_healthy() -> bool:
        time.sleep(3)
        return subprocess.run(["rlwm", "doctor"], capture_output=True).returncode == 0

    eventually(is_healthy, 180)
    say("It is healthy after a reboot")
    shell(
        "sudo rlwm backup && sudo systemctl stop rlwm rlwm-worker && sudo rm -r /var/lib/rlwm/data"
    )
    shell(f"sudo rlwm restore --yes --identity - < {KEY_FILE}")
    shell("sudo systemctl start rlwm")
    assert shell("sudo rlwm study list") == "Pilot\n"
    eventually(is_healthy, 180)
    say("Its data are restored from the other place")


if __name__ == "__main__":
    stage, domain = sys.argv[1:]
    with Inbox(2525) as inbox:
        {"first": first, "after-reboot": after_reboot}[stage](domain, inbox)
