import subprocess
import sys

import pytest

from tests.support.staff import staff_client


@pytest.mark.slow
def test_schemathesis_finds_no_fault_in_the_api(lab, tmp_path):
    study = lab.new_study()
    lab.invite(study)
    pi = staff_client(lab, "pi", study)
    token = pi.post(f"/studies/{study.id}/downloads/tokens", data={"label": "R"}).json()["token"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{lab.url}/api/openapi.json"]
    command += ["--url", lab.url, "--header", f"Authorization: Bearer {token}"]
    command += ["--generation-deterministic", "--max-examples", "20", "--request-timeout", "120"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Tested: 3" in done.stdout
