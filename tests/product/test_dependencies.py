import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.data import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
DECLARED = [
    Requirement(requirement)
    for requirement in PROJECT["dependencies"] + PROJECT["optional-dependencies"]["eeg"]
]


def test_every_dependency_has_a_lower_bound():
    assert not [requirement for requirement in DECLARED if ">=" not in str(requirement.specifier)]


def test_everything_imported_is_declared():
    imported = set()
    for path in [*ROOT.glob("analysis/**/*.py"), *ROOT.glob("app/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    sources = packages_distributions()
    needed = {canonicalize_name(sources[name][0]) for name in imported & sources.keys()}
    assert "numba" in needed
    # pydantic pins its core exactly.
    assert needed - {requirement.name for requirement in DECLARED} <= {"rlwm-lab", "pydantic-core"}


@pytest.mark.parametrize(
    "platform", ["x86_64-pc-windows-msvc", "x86_64-apple-darwin", "aarch64-apple-darwin"]
)
def test_the_locked_versions_need_no_compiler(platform):
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--extra", "eeg"]
    command += ["-c", "requirements.lock", "--only-binary", ":all:", "--python-version", "3.12"]
    done = subprocess.run(
        [*command, "--python-platform", platform], cwd=ROOT, capture_output=True, text=True
    )
    assert "numba==" in done.stdout, done.stderr
