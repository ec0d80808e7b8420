"""Other people's servers on loopback: SeaweedFS for S3, and Glewlwyd for OpenID Connect."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from joserfc.jwk import RSAKey

from tests.support.waiting import eventually, free_port

GLEWLWYD_SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
PROVIDER_PASSWORD = "password"  # also that of the administrator whom Glewlwyd's schema makes


def require(program):
    if not shutil.which(program):
        assert not os.environ.get("CI"), f"CI must run the tests with {program}"
        pytest.skip(f"{program} is not installed")


@contextmanager
def running(command, folder, url):
    def answers():
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(url, verify=False)

    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            eventually(answers)
            yield
        finally:
            process.kill()


@contextmanager
def s3_server(folder):
    """Yields rclone's connection string for it, which a bucket's name completes."""
    require("rclone")
    require("weed")
    keys = {"accessKey": "lab", "secretKey": "very-secret-key"}
    user = {"name": "lab", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    command = ["weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
    command += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"]
    command += ["-volume.max=20", "-master.peers=none"]
    ports = {part: free_port() for part in ("master", "volume", "filer", "s3")}
    for part, port in ports.items():
        command += [f"-{part}.port={port}", f"-{part}.port.grpc={free_port()}"]
    url = f"http://127.0.0.1:{ports['s3']}"
    with running(command, folder, url):
        credentials = f"access_key_id=lab,secret_access_key={keys['secretKey']}"
        yield f':s3,provider=Other,endpoint="{url}",{credentials}:'


class Provider:
    """Its users log in through its own API, as its login page would."""

    def __init__(self, url):
        self.url, self.issuer = url, f"{url}/api/oidc"
        self.key = RSAKey.generate_key(2048)
        self._admin = self._logged_in("admin")
        parameters = {
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": self.key.as_pem(private=True).decode(),
            "cert": self.key.as_pem(private=False).decode(),
            "jwks-show": True,
            "allowed-scope": ["openid"],
            "auth-type-code-enabled": True,
            "pkce-allowed": True,
            "pkce-required": True,
            "subject-type": "public",
            "name-claim": "mandatory",
            "email-claim": "mandatory",
        }
        parameters |= {
            f"{what}-duration": 600 for what in ("access-token", "refresh-token", "code")
        }
        self._add("mod/plugin", module="oidc", name="oidc", parameters=parameters)

    def add_client(self, client_id, secret, redirect_uri):
        self._add(
            "client",
            client_id=client_id,
            confidential=True,
            password=secret,
            redirect_uri=[redirect_uri],
            authorization_type=["code"],
            token_endpoint_auth_method=["client_secret_basic"],
            scope=[],
        )

    def add_user(self, username, **details):
        self._add(
            "user", username=username, password=PROVIDER_PASSWORD, scope=["openid"], **details
        )

    def authorize(self, url, username):
        """Where the provider sends that user's browser back to."""
        cookies, client_id = self._logged_in(username), httpx.URL(url).params["client_id"]
        grant = f"{self.url}/api/auth/grant/{client_id}"
        httpx.put(grant, json={"scope": "openid"}, cookies=cookies, verify=False).raise_for_status()
        return httpx.get(f"{url}&g_continue", cookies=cookies, verify=False).headers["location"]

    def _logged_in(self, username):
        login = {"username": username, "password": PROVIDER_PASSWORD}
        answer = httpx.post(f"{self.url}/api/auth/", json=login, verify=False)
        return dict(answer.raise_for_status().cookies)

    def _add(self, what, **fields):
        answer = httpx.post(
            f"{self.url}/api/{what}/", json=fields, cookies=self._admin, verify=False
        )
        assert answer.is_success, answer.text


@contextmanager
def oidc_provider(folder):
    require("glewlwyd")
    with closing(sqlite3.connect(folder / "provider.db")) as database:
        database.executescript(GLEWLWYD_SCHEMA.read_text())
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    modules = {"user": "user", "client": "client", "user_auth_scheme": "scheme", "plugin": "plugin"}
    lines = [
        f'port={port}; bind_address="127.0.0.1"; external_url="{url}"; api_prefix="api";',
        'login_url="login.html"; cookie_secure=0; log_mode="console"; hash_algorithm="SHA512";',
        'database={type="sqlite3"; path="provider.db";};',
        *(f'{name}_module_path="/usr/lib/glewlwyd/{place}";' for name, place in modules.items()),
    ]
    (folder / "provider.conf").write_text("\n".join(lines))
    with running(["glewlwyd", "--config-file=provider.conf"], folder, f"{url}/config"):
        yield Provider(url)
