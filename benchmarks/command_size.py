"""The modelling commands and functions, and a study's file, at two sizes.

    python dev.py benchmark command_size [--people 20 200]

People are simulated from the default model and design. All is timed by the clock, and a command
with its start-up. A study's file has a picture for each person.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import rlwm
from benchmarks.load_lab import DESIGN
from rlwm.analysis import read_covariates
from rlwm.analysis_plan import default_model
from rlwm.models import planning, population
from tests.support.lab import Lab
from tests.support.staff import staff_client

MODEL = default_model(DESIGN)
OWN_MODEL = Path(__file__).parents[1] / "examples/two_rates.py"
Steps = Iterator[tuple[str, Callable[[], object]]]


def functions(trials: pd.DataFrame, people_file: Path) -> Steps:
    n, known = trials["participant"].nunique(), read_covariates(people_file)
    drawn = population.draw_people(MODEL, n)
    question = planning.Question(
        model=MODEL, designs={"": DESIGN}, effects={"wm_decay": 0.5}, participants=(n,)
    )
    yield "read_covariates", partial(read_covariates, people_file)
    yield "draw_people", partial(population.draw_people, MODEL, n)
    yield "to_unbounded", partial(population.to_unbounded, MODEL, drawn)
    yield "split_blocks", partial(population.split_blocks, trials)
    yield "estimate_sessions", partial(population.estimate_sessions, trials, MODEL)
    yield "information", partial(population.information, trials, MODEL)
    yield "held_out", partial(population.held_out, trials, [MODEL])
    yield "fit_population", partial(rlwm.fit_population, trials, MODEL, covariates=known)
    yield "plan_study", partial(planning.plan_study, question)
    for model in (MODEL, "rlwm_lba", "rlwm_probabilistic", *rlwm.load_models(OWN_MODEL)):
        name = getattr(model, "name", model)
        yield f"simulate, {name}", partial(rlwm.simulate, model, n_participants=n)
        yield f"fit, {name}", partial(rlwm.fit, trials, model)


def commands(lab: Lab, folder: Path, n: int) -> Steps:
    def command(name: str, *arguments: object) -> tuple[str, Callable[[], object]]:
        out = ("--out", tempfile.mkdtemp(dir=folder))
        return f"rlwm {name}", partial(lab.rlwm, name.split()[0], *arguments, *out)

    trials, power = folder / "trials.csv", ("--model", MODEL, "--effect", "wm_decay=0.5")
    yield command("analyze --covariates", trials, "--covariates", folder / "people.csv")
    yield command("fit --model FILE.py", trials, "--model", OWN_MODEL)
    yield command("recover", "--model", MODEL, "--participants", n)
    yield command("power", *power, "--participants", n)
    yield command("power --pilot", *power, "--participants", n, "--pilot", trials)
    yield command("power --propose", *power, "--participants", n, "--propose")
    study, file = lab.new_study(DESIGN), folder / "study.zip"
    pictures = [("pictures", (f"{i // 10}/{i}.png", _picture(i))) for i in range(n)]
    path = f"/studies/{study.id}/settings/pictures"
    staff_client(lab).post(path, files=pictures, timeout=600).raise_for_status()
    yield "rlwm study export", partial(lab.rlwm, "study", "export", study.name, file)
    yield "rlwm study import", partial(lab.rlwm, "study", "import", file, "--name", "Copy")


def _picture(seed: int) -> bytes:
    coarse = np.random.default_rng(seed).integers(256, size=(50, 50, 3), dtype=np.uint8)
    Image.fromarray(coarse).resize((400, 400)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def measure(n: int) -> dict[str, float]:
    found = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trials = rlwm.simulate(MODEL, design=DESIGN, n_participants=n, seed=n)
        trials.to_csv(folder / "trials.csv", index=False)
        people = pd.DataFrame({"participant": trials["participant"].unique()})
        people = people.assign(group=np.resize(["a", "b"], n), age=20 + people.index % 47)
        people.to_csv(folder / "people.csv", index=False)
        with closing(Lab(folder / "data", worker=False).start()) as lab:
            for steps in (functions(trials, folder / "people.csv"), commands(lab, folder, n)):
                for step_name, step in steps:
                    began = time.perf_counter()
                    step()
                    found[step_name] = time.perf_counter() - began
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs=2, default=[20, 200])
    sizes = parser.parse_args().people
    population.warm_up()
    for model in ("rlwm_lba", MODEL):
        rlwm.fit(rlwm.simulate(model, n_participants=1), model)
    small, large = map(measure, sizes)
    for name, seconds in small.items():
        print(f"| {name} | {seconds:.2f} | {large[name]:.2f} | {large[name] / seconds:.1f} |")


if __name__ == "__main__":
    main()
