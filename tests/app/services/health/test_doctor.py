"""`rlwm doctor` passes a sound installation, and names each thing that is then broken."""

import re
import threading
from collections import namedtuple
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rlwm_lab.services.backups import folder
from rlwm_lab.services.health import checks
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job, Worker
from tests.product.deployment.test_https import caddy
from tests.support.mail import Clock, Inbox
from tests.support.offline import migrated, rlwm
from tests.support.questionnaire import asking_study
from tests.support.staff import staff_client
from tests.support.waiting import free_port


def failures(lab, *options):
    printed = rlwm(lab, "doctor", *options, fails=True)
    failed = re.findall(r"^FAILED (.{16})(.+)\n {23}\S", printed, re.MULTILINE)  # with its advice
    assert len(failed) == len(re.findall("^FAILED", printed, re.MULTILINE))
    return {name.strip(): finding for name, finding in failed}


def test_behind_caddy_all_is_well_until_each_part_breaks(new_lab, tmp_path, monkeypatch):
    port, inbox = free_port(), Inbox()
    lab = new_lab(worker=False, public_url=f"https://localhost:{port}", **inbox.settings).start()
    study = lab.new_study()
    with lab.database.write() as db:
        db.add(Worker(id="stand-in", alive_at=now() + timedelta(hours=1)))
    rlwm(lab, "backup")
    with caddy(tmp_path, port, lab.port) as authority:
        with inbox:
            assert list(failures(lab)) == ["Public address", "Certificate"]
            monkeypatch.setenv("SSL_CERT_FILE", str(authority))
            printed = rlwm(lab, "doctor", "--mail-to", "it@example.org")
        for name in ("Public address", "Certificate", "Websocket", "Mail", "Backup"):
            assert f"ok     {name} " in printed
        assert [mail["To"] for mail in inbox.messages] == ["it@example.org"]

        with lab.database.write() as db:
            db.add(Job(kind="analyze_study", study_id=study.id, state="failed"))
        asking_study(lab)
        [backup] = folder.stored(lab.settings)
        content = backup.path.read_bytes()
        backup.path.write_bytes(content.replace(content[200:260], bytes(60)))
        assert list(failures(lab)) == ["Jobs", "Mail", "Notices", "Backup"]
        assert "is damaged" in staff_client(lab).get("/admin/health").text

        backup.path.write_bytes(content)
        lab.kill()
        Clock(monkeypatch, now() + timedelta(hours=27))
        monkeypatch.setattr(checks, "LEAST_DISK_BYTES", 10**18)
        memory = namedtuple("Memory", "available total")(10**8, 10**9)
        monkeypatch.setattr(checks.psutil, "virtual_memory", lambda: memory)
        found = failures(lab)
    assert {"Workers", "Disk", "Memory"} < found.keys()
    assert "code 502" in found["Public address"]
    assert "not been renewed" in found["Certificate"]
    assert "too long ago" in found["Backup"]
    assert "cannot be reached" in failures(lab)["Public address"]


def test_a_proxy_that_passes_no_websocket_is_found(new_lab):
    class PagesOnly(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"status":"ok"}')

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), PagesOnly) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        lab = migrated(new_lab(public_url=f"http://127.0.0.1:{proxy.server_port}"))
        found = failures(lab)
        proxy.shutdown()
    assert list(found) == ["Websocket", "Workers"]
