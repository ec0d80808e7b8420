"""The compose file as `docker-compose config` reads it. No container is started."""

import os
import shutil
import subprocess
import tomllib

import pytest
import yaml

from rlwm_lab.settings import Settings
from tests.support.data import ROOT

NEEDED = {"RLWM_DOMAIN": "lab.example.org", "POSTGRES_PASSWORD": "p@ss/word"}
DOCKERFILE = (ROOT / "Dockerfile").read_text(encoding="utf-8")


def configure(folder, **variables):
    """In a folder of its own, where no `.env` is."""
    if not shutil.which("docker-compose"):
        assert not os.environ.get("CI"), "CI must check the compose file"
        pytest.skip("docker-compose is not installed")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    environment = {"PATH": os.environ["PATH"], **variables}
    command = ["docker-compose", "config"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("missing", NEEDED)
def test_there_is_no_default_secret_or_domain(tmp_path, missing):
    done = configure(tmp_path, **NEEDED | {missing: ""})
    assert done.returncode != 0
    assert missing in done.stderr


def test_only_the_proxy_is_published_and_every_service_is_checked(tmp_path, monkeypatch):
    done = configure(tmp_path, **NEEDED)
    assert done.returncode == 0, done.stderr
    services = yaml.safe_load(done.stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["caddy"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["web"]
    assert "\nHEALTHCHECK " in DOCKERFILE
    assert all(service["volumes"] for service in services.values())

    for name, value in services["web"]["environment"].items():
        monkeypatch.setenv(name, value)
    assert Settings().address == "https://lab.example.org"
    assert Settings().backup_every_hours == 24


def test_taking_the_volumes_down_spares_the_backups_and_the_ledger(tmp_path, monkeypatch):
    """Compose removes every volume but the external ones."""
    compose = yaml.safe_load(configure(tmp_path, **NEEDED).stdout)
    spared = [name for name, volume in compose["volumes"].items() if volume.get("external")]
    monkeypatch.setenv("RLWM_DATA", "/data")
    assert Settings().ledger.parent == Settings().backups
    for name in ("web", "worker"):
        mounts = [
            volume.split(":")[:2]
            if isinstance(volume, str)
            else [volume["source"], volume["target"]]
            for volume in compose["services"][name]["volumes"]
        ]
        assert [place for volume, place in mounts if volume in spared] == [str(Settings().backups)]


def test_the_image_gets_every_package_and_does_not_run_as_root():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    let_in = (ROOT / ".dockerignore").read_text(encoding="utf-8").splitlines()
    for package in project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
        top = package.split("/")[0]
        assert f"\nCOPY {top} {top}\n" in DOCKERFILE
        assert f"!{top}" in let_in
    assert "\nUSER rlwm\n" in DOCKERFILE
