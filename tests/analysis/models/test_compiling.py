import subprocess
import sys

import pytest

# Both processes ask for the function at the same moment, when each has seen the other's mark.
RACING = """
import sys, time
from pathlib import Path
from numba.extending import overload
from rlwm.models._engine.simd import compiled

def slow(): ...

@overload(slow)
def _():
    time.sleep(0.5)
    return lambda: 1

@compiled
def function():
    return slow()

Path(f"{sys.argv[1]}.mark").touch()
while len(list(Path().glob("*.mark"))) < 2:
    time.sleep(0.01)
print(function(), len(function.stats.cache_misses))
"""


@pytest.mark.slow
def test_one_process_compiles_and_the_other_loads_its_work(tmp_path):
    (tmp_path / "racing.py").write_text(RACING)
    processes = [
        subprocess.Popen([sys.executable, "racing.py", name], cwd=tmp_path, stdout=subprocess.PIPE)
        for name in "ab"
    ]

    answers = sorted(process.communicate()[0].split() for process in processes)

    assert answers == [[b"1", b"0"], [b"1", b"1"]]
