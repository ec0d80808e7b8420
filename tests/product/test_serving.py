import sqlite3
import time
from contextlib import closing
from http.client import HTTPConnection

import psycopg
import pytest

from rlwm import InputError
from rlwm_lab.store.migrate import open_database


def test_a_port_in_use_gets_a_plain_message(sqlite_lab, tmp_path):
    done = sqlite_lab.rlwm("serve", "--port", sqlite_lab.port, "--data", tmp_path, check=False)
    assert done.stderr == f"Error: Port {sqlite_lab.port} is in use. Choose another with --port.\n"
    assert not list(tmp_path.iterdir())


def test_a_second_web_process_on_sqlite_is_refused(sqlite_lab):
    done = sqlite_lab.rlwm("serve", "--port", 0, check=False)
    assert "A server is already running" in done.stderr
    assert sqlite_lab.settings.address == sqlite_lab.url


@pytest.mark.parametrize("name", ["RLWM_PUBLIC_URL", "RLWM_DATABASE_URL"])
def test_a_bad_setting_is_named(new_lab, name):
    lab = new_lab()
    lab.env[name] = "lab.example.org"
    assert lab.rlwm("serve", check=False).stderr.startswith(f"Error: {name} is not usable")


def test_help_prints_where_output_has_a_windows_code_page(new_lab):
    lab = new_lab()
    lab.env["PYTHONIOENCODING"] = "cp1252"
    assert "δ" in lab.rlwm("fit", "--help", encoding="utf-8").stdout


def test_an_old_sqlite_is_named(new_lab, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"3\.35 is needed"):
        open_database(new_lab().settings)


def test_a_role_with_too_few_rights_is_told_what_to_grant(new_lab, postgres):
    url = postgres.new_database()
    lab = new_lab(url.replace("rlwm@", "modest@"), worker=False)
    with psycopg.connect(url, autocommit=True) as administrator:
        administrator.execute("CREATE ROLE modest LOGIN; GRANT ALL ON SCHEMA public TO modest")
        [line] = lab.rlwm("serve", "--port", 0, check=False, timeout=60).stderr.splitlines()
        administrator.execute(line.partition("run: ")[2])
    assert "Traceback" not in lab.start().log


def test_an_idle_connection_outlasts_a_proxy_s_pause(sqlite_lab):
    with closing(HTTPConnection("127.0.0.1", sqlite_lab.port)) as connection:
        for pause_s in (0, 5.5):  # uvicorn's own limit is 5 s
            time.sleep(pause_s)
            connection.request("GET", "/healthz")
            assert connection.getresponse().read() == b'{"status":"ok"}'
