"""The two documented routes to HTTPS, as plain processes behind our Caddyfile, on loopback."""

import json
import os
import re
import shutil
import ssl
import subprocess
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.sessions import Trial
from tests.support.data import ROOT
from tests.support.offline import rlwm
from tests.support.staff import PASSWORD
from tests.support.waiting import eventually, free_port

CADDYFILE = ROOT / "Caddyfile"


def local_config(folder, port, upstream):
    """The Caddyfile, changed to listen on loopback only and to sign its own certificates."""
    variables = {"RLWM_DOMAIN": f"localhost:{port}", "RLWM_SERVERS": f"127.0.0.1:{upstream}"}
    command = ["caddy", "adapt", "--config", CADDYFILE]
    config = json.loads(subprocess.check_output(command, env=os.environ | variables))
    config["admin"]["config"] = {"persist": False}
    config["storage"] = {"module": "file_system", "root": str(folder)}
    config["apps"]["tls"] = {"automation": {"policies": [{"issuers": [{"module": "internal"}]}]}}
    config["apps"]["pki"] = {"certificate_authorities": {"local": {"install_trust": False}}}
    config["apps"]["http"]["servers"]["srv0"] |= {
        "listen": [f"127.0.0.1:{port}"],
        "protocols": ["h1", "h2"],
        "automatic_https": {"disable_redirects": True},
    }
    return json.dumps(config)


@contextmanager
def caddy(folder, port, upstream):
    """Yields the file with its root certificate."""
    if not shutil.which("caddy"):
        assert not os.environ.get("CI"), "CI must run the tests behind Caddy"
        pytest.skip("Caddy is not installed")
    (folder / "caddy.json").write_text(local_config(folder, port, upstream), encoding="utf-8")
    command = ["caddy", "run", "--config", folder / "caddy.json"]
    log_path = folder / "caddy.log"
    with log_path.open("wb") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            eventually(lambda: b"certificate obtained" in log_path.read_bytes())
            yield folder / "pki" / "authorities" / "local" / "root.crt"
        finally:
            process.kill()


def is_up(client):
    try:
        return client.get("/healthz").is_success
    except httpx.TransportError:
        return False


def test_from_the_first_account_to_fits_behind_caddy(new_lab, database_url, tmp_path):
    """On SQLite as a lab without Docker runs it; on PostgreSQL as the compose file does."""
    port = free_port()
    address = f"https://localhost:{port}"
    lab = new_lab(database_url, worker=not database_url, public_url=address)
    with ExitStack() as stack:
        root = stack.enter_context(caddy(tmp_path, port, lab.port))
        if database_url:
            assert "No worker is running" in rlwm(lab, "status", fails=True)
            lab.start_worker()
        lab.start()
        client = httpx.Client(
            base_url=address,
            verify=ssl.create_default_context(cafile=root),
            headers={"Origin": address},
            timeout=60,
        )
        stack.enter_context(client)
        eventually(lambda: is_up(client))

        first_link = eventually(lambda: re.search(r"\S+/welcome/\S+", lab.log))[0]
        account = {"username": "pi", "name": "Uncommon Name", "password": PASSWORD}
        response = client.post(first_link, data=account)
        assert "Secure" in response.headers.get_list("set-cookie")[-1]
        assert "max-age" in response.headers["strict-transport-security"]
        assert "Uncommon Name" in client.get("/admin").text

        [session] = lab.invite(lab.new_study())
        lab.env["SSL_CERT_FILE"] = str(root)
        lab.rlwm("bots", lab.link(session), "--speed", 2000)
        assert lab.session(session).status == "complete"
        assert lab.rows(Trial, session_id=session.id)
        eventually(lambda: not lab.rows(Job, session_id=session.id), 200)
        assert "Workers:      1" in rlwm(lab, "status")

        lab.kill()
        assert client.post(f"{lab.link(session)}/messages").status_code == 502
        eventually(lambda: "502" in (tmp_path / "caddy.log").read_text(encoding="utf-8"))
    logs = lab.log + (tmp_path / "caddy.log").read_text(encoding="utf-8")
    for secret in (session.token, "Uncommon", PASSWORD, client.cookies["rlwm_login"]):
        assert secret not in logs


def test_the_guide_shows_the_caddyfile_that_is_tested():
    guide = (ROOT / "docs" / "deployment.md").read_text(encoding="utf-8")
    assert CADDYFILE.read_text(encoding="utf-8") in guide
