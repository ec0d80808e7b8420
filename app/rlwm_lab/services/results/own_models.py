"""The lab's own models: Python files that the administrator has put in a folder.

Their code runs only in processes that can be killed, never in the web process.
"""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from rlwm.analysis_plan import MEASURES, outcome_choices
from rlwm.errors import InputError
from rlwm.models.catalog import BUILT_IN, FitSettings, Model, find_model
from rlwm_lab.services.jobs.processes import Failed, Installation, Processes, TooSlow
from rlwm_lab.settings import Settings

LOADING_S = 30


@dataclass(frozen=True)
class Offer:
    """A model as pages show it. `forms` has its parameters' meanings under each of its names."""

    name: str
    summary: str
    source: str
    code: str
    forms: dict[str, dict[str, str]]

    @classmethod
    def of(cls, model: Model) -> "Offer":
        endings = ["", *model.suffixes, *(["+rt+test"] if len(model.suffixes) == 2 else [])]
        forms = {model.name + ending: parameters_of(model.name + ending) for ending in endings}
        return cls(model.name, model.summary, model.source, model.code, forms)


def parameters_of(model: str) -> dict[str, str]:
    return {
        name: meaning for name, meaning in outcome_choices(model).items() if name not in MEASURES
    }


@dataclass(frozen=True)
class Installed:
    offers: dict[str, Offer] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # of files that do not load

    @property
    def codes(self) -> dict[str, str]:
        return {name: offer.code for name, offer in self.offers.items()}


class Shelf:
    """What a web process knows of the folder. A file is run again when it has changed."""

    def __init__(self, settings: Settings, processes: Processes) -> None:
        self._settings, self._processes = settings, processes
        self._seen: dict[tuple[Path, bytes], list[Offer] | str] = {}
        self._lock = threading.Lock()

    def installed(self) -> Installed:
        found = Installed()
        for path in sorted(self._settings.models.glob("*.py")):
            offers = self._look(path)
            if isinstance(offers, str):
                found.problems.append(offers)
            elif twice := [offer.name for offer in offers if offer.name in found.offers]:
                found.problems.append(f"{path.name}: another file has a model {twice[0]} too.")
            else:
                found.offers.update((offer.name, offer) for offer in offers)
        return found

    def _look(self, path: Path) -> list[Offer] | str:
        try:
            key = path, path.read_bytes()
        except OSError as error:
            return f"{path.name} cannot be read: {error.strerror}."
        with self._lock:
            if key not in self._seen:
                try:
                    function = f"{__name__}:offers_in"
                    self._seen[key] = self._processes.call(function, path, limit_s=LOADING_S)
                except (InputError, Failed) as error:
                    self._seen[key] = f"{path.name} cannot be used. {error}"
                except TooSlow:
                    self._seen[key] = f"{path.name} did not load within {LOADING_S} s."
            return self._seen[key]


def built_in() -> list[Offer]:
    return list(map(Offer.of, BUILT_IN.values()))


def offers_in(_here: Installation, path: Path) -> list[Offer]:
    from rlwm.models.own import load_models

    return list(map(Offer.of, load_models(path)))


def load(settings: Settings, chosen: FitSettings) -> None:
    """Make a study's own models known here, if their files are still those that it chose."""
    from rlwm.models.own import load_models

    for name, code in chosen.own.items():
        if _code_of(name) == code:  # and compiled already
            continue
        file = code.rpartition(" ")[0]
        if path := next((path for path in settings.models.glob("*.py") if path.name == file), None):
            load_models(path)
        if _code_of(name) != code:
            raise InputError(
                f"{file}, which has the model {name}, was changed or removed after it was chosen. "
                "Save Settings → Fitting again, so that all sessions are fitted by the same code."
            )


def _code_of(name: str) -> str:
    try:
        return find_model(name).code
    except InputError:
        return ""
