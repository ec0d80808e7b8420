import subprocess
import sys
import zipfile

import pytest

from tests.support.data import ROOT


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The built wheel's files, which come before the checkout's on the path."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "uv", "build", "-q", "--wheel", "-o", folder, ROOT]
    subprocess.run(build, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"
