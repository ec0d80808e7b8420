import ast
import subprocess
import sys

import pytest

from tests.support.data import ROOT


def test_routes_neither_query_nor_write():
    """They pass the transaction on. import-linter holds the layers themselves."""
    paths = list((ROOT / "app" / "rlwm_lab" / "web").rglob("*.py"))
    assert paths
    uses = [
        f"{path.name}:{node.lineno}"
        for path in paths
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "db"
    ]
    assert uses == []


@pytest.mark.parametrize(
    ("code", "too_heavy"),
    [
        ("import rlwm_lab.cli", {"numba", "numpy", "pandas", "sqlalchemy", "fastapi"}),
        ("import rlwm_lab.server.serving", {"numba", "pandas", "matplotlib"}),
    ],
)
def test_help_and_the_web_process_stay_light(code, too_heavy):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not too_heavy.intersection(loaded)
