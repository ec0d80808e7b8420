"""Runs the Windows build under Wine, and a population fit for aarch64 under qemu-user.

    python dev.py benchmark other_platforms wine FOLDER [--quick-tests [PYTEST ARGUMENT...]]
    python dev.py benchmark other_platforms aarch64 FOLDER

Both need Linux on x86-64 and `micromamba`, and keep their environment in FOLDER. `wine` also needs
Debian's `wine`, `wine64` and `gcc-mingw-w64-x86-64-win32`, and `aarch64` needs `qemu-user` and
`libc6-arm64-cross`. Wine is not Windows, and an emulator is not an ARM processor.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = ("analysis", "app", "frontend", "migrations")
TEST_TOOLS = ("pytest", "pytest-timeout", "psutil", "hypothesis", "playwright", "numpydoc")
TEST_TOOLS += ("statsmodels", "markdown-it-py", "xlsxwriter", "pyyaml")
# Wheels written in Rust call this function of Windows 10, which Wine 8 lacks.
PROCESS_PRNG = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, size);
}
"""
# numpy needs Microsoft's own C runtime, which conda-forge puts beside Python.
NATIVE_LIBRARIES = "ucrtbase,msvcp140,vcruntime140,vcruntime140_1=n,b"
FIT = """
import json, platform, rlwm
trials = rlwm.simulate("wmh_2024", n_participants=10)
fit = rlwm.fit_population(trials, "wmh_2024", jobs=1)
means = fit.draws["mean"].to_series().groupby("parameter", sort=False)
print(json.dumps([platform.machine(), fit.converged, list(means.mean()), list(means.std())]))
"""


def run(*command: object, **options: object) -> subprocess.CompletedProcess:
    return subprocess.run(list(map(str, command)), **{"check": True, **options})


def install(prefix: Path, platform: str, target: str, packages: Path, *more: str) -> None:
    """conda-forge's Python for another platform, and PyPI's wheels for it."""
    if not prefix.exists():
        python = ("--platform", platform, "-c", "conda-forge", "python=3.11")
        run("micromamba", "create", "--quiet", "--yes", "--prefix", prefix, *python)
    uv = (sys.executable, "-m", "uv", "--quiet", "pip", "install", "--python-platform", target)
    run(*uv, "--target", packages, "-c", "requirements.lock", ".", *more, cwd=ROOT)
    # The checkout's source goes first, since uv may have kept the wheel of an earlier run.
    for package in (package for top in SOURCES for package in (ROOT / top).glob("rlwm*")):
        shutil.rmtree(packages / package.name)
        without_caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(package, packages / package.name, ignore=without_caches)


def as_windows(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def wine(folder: Path, pytest_arguments: list[str] | None) -> None:
    """The main job from a cold start, with nothing compiled, and then perhaps the quick tests."""
    prefix = folder / "windows"
    install(prefix, "win-64", "x86_64-pc-windows-msvc", prefix / "Lib/site-packages", *TEST_TOOLS)
    compiler = ("x86_64-w64-mingw32-gcc", "-shared", "-o", prefix / "bcryptprimitives.dll")
    run(*compiler, "-x", "c", "-", "-ladvapi32", input=PROCESS_PRNG.encode())
    environment = os.environ | {
        "WINEPREFIX": str(folder / "wine"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": f"{NATIVE_LIBRARIES};mscoree,mshtml=",
        "WINEPATH": f"{as_windows(prefix)};{as_windows(prefix / 'Library/bin')}",
    }

    def in_wine(*command: object) -> None:
        # Python under Wine cannot use a file of Linux as its standard output, but it can a pipe.
        options = {"env": environment, "cwd": ROOT, "stdin": subprocess.PIPE}
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
        with subprocess.Popen(["wine", *map(str, command)], **options, **piped) as process:
            for line in process.stdout:
                print(line, end="", flush=True)
        if process.returncode:
            sys.exit(process.returncode)

    try:
        run("wine", "winecfg", "-v", "win10", env=environment)
        in_wine(prefix / "python.exe", "-u", "-m", "benchmarks.cold_start")
        if pytest_arguments is not None:
            in_wine(prefix / "python.exe", "-m", "pytest", "-q", "--quick", *pytest_arguments)
    finally:
        run("wineserver", "-k", env=environment, check=False)  # of this prefix alone


def aarch64(folder: Path) -> None:
    """The same fit here and there, compared in units of the posterior's SD."""
    prefix = folder / "aarch64"
    packages = prefix / "lib/python3.11/site-packages"
    install(prefix, "linux-aarch64", "aarch64-manylinux_2_28", packages)
    emulator = ("qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu")
    # LLVM would read the processor's name from /proc/cpuinfo, which describes the real one.
    processor = {"NUMBA_CPU_NAME": "neoverse-n1", "NUMBA_CPU_FEATURES": ""}
    found = []
    for python, more in (
        ((sys.executable,), {}),
        ((*emulator, prefix / "bin/python3.11"), processor),
    ):
        with tempfile.TemporaryDirectory() as empty:
            done = run(*python, "-c", FIT, env=os.environ | more, cwd=empty, stdout=subprocess.PIPE)
        machine, converged, means, sds = json.loads(done.stdout)
        print(f"{machine}: converged {converged}, means {[round(mean, 2) for mean in means]}")
        found.append(means)
    apart = max(abs(here - there) / sd for here, there, sd in zip(*found, sds, strict=True))
    print(f"The population means differ by at most {apart:.2f} posterior SD")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("platform", choices=["wine", "aarch64"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--quick-tests", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if options.platform == "wine":
        wine(options.folder.resolve(), options.quick_tests)
    else:
        aarch64(options.folder.resolve())


if __name__ == "__main__":
    main()
