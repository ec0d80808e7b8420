"""What one session of a design tells, and the power that follows from that."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from rlwm.design import Design
from rlwm.models._engine.layout import Floats
from rlwm.models.model import Model
from rlwm.models.planning.question import USUAL_STABILITY, Question
from rlwm.models.population import Population, draw_people, information
from rlwm.models.population._unbounded import scale_for
from rlwm.models.population.prior import Prior, as_population, moments
from rlwm.models.simulation import simulate

USUAL_RT_MS = 700
BETWEEN_BLOCKS_MS = 8000


def minutes_of(design: Design, model: Model, n_trials: float | None = None) -> float:
    """Of the phases that the model is fitted to, at the usual pace."""
    answer_ms = fmean(design.fixation_ms) + USUAL_RT_MS
    trial_ms = answer_ms + fmean(design.feedback_delay_ms) + fmean(design.feedback_ms)
    total_ms = (n_trials or design.learning_trials[1]) * trial_ms
    total_ms += len(design.set_sizes) * (design.preview_ms + BETWEEN_BLOCKS_MS)
    tested = design.set_sizes[1:-1] if design.test_skips_first_and_last else design.set_sizes
    return (total_ms + model.test * design.test_passes * sum(tested) * answer_ms) / 60_000


def people_of(question: Question, model: Model, design: Design) -> Population:
    """Halfway between those with the effects and those without, as a study has both."""
    scale = scale_for(model, design.set_sizes, design.condition_names)
    mean, covariance = moments(scale, question.population, residual=True)
    if question.test != "slope":
        mean = mean + _effects(question.effects, list(scale.names), covariance) / 2
    return as_population(model, scale.names, mean, covariance)


def _effects(effects: dict[str, float], names: list[str], covariance: Floats) -> Floats:
    sizes = [effects.get(name, 0.0) for name in names]
    return np.asarray(sizes * np.sqrt(np.diag(covariance)))


@dataclass(frozen=True)
class Precision:
    """`information` is one session's about the population's mean; `spread` is between people."""

    names: list[str]
    spread: Floats
    information: Floats
    prior_sd: Floats
    minutes: float

    @classmethod
    def simulated(cls, question: Question, model: Model, design: Design, n: int) -> "Precision":
        people, seed = people_of(question, model, design), question.seed
        cells = design.set_sizes, design.condition_names
        truth = draw_people(model, n, people, set_sizes=cells[0], conditions=cells[1], seed=seed)
        trials = simulate(model, truth, design=design, seed=seed)
        names = list(people.parameters)
        told = information(trials, model, people, seed=seed).loc[names, names].to_numpy()
        prior = Prior.around(*moments(scale_for(model, *cells), None))
        minutes = minutes_of(design, model, (trials["phase"] == "learning").sum() / n)
        return cls(names, np.array(people.covariance), told, prior.effect_sd, minutes)

    @property
    def reliability(self) -> Floats:
        """The squared correlation of the population fit's estimates with the true values."""
        return np.asarray(
            np.diag(self.spread @ self.information @ self.spread) / np.diag(self.spread)
        )

    @property
    def worth(self) -> Floats:
        """In a test of an effect, what a session is worth against knowing the true value."""
        return np.asarray(np.diag(self.spread) / np.diag(np.linalg.inv(self.information)))

    def power(self, question: Question, parameter: str, sizes: ArrayLike) -> Floats:
        """The chance that the fit's central 95% interval leaves out 0, for each sample size."""
        expected, error, sd, degrees = self._estimate(question, parameter, sizes, question.effects)
        limit = stats.t.isf(0.025, degrees) * sd / error
        sides = (stats.nct.sf(limit, degrees, sign * expected / error) for sign in (1, -1))
        return np.asarray(sum(map(np.nan_to_num, sides))).clip(0, 1)

    def power_negligible(self, question: Question, parameter: str, sizes: ArrayLike) -> Floats:
        """The chance that the effect is called negligible, if this parameter has none."""
        others, j = question.effects | {parameter: 0.0}, self.names.index(parameter)
        expected, error, sd, degrees = self._estimate(question, parameter, sizes, others)
        within = question.smallest_effect * np.sqrt(self.spread[j, j])
        limit = np.minimum(
            within - stats.t.isf(0.05, degrees) * sd, stats.t.isf(0.025, degrees) * sd
        )
        above, below = (stats.norm.cdf(sign * limit, expected, error) for sign in (1, -1))
        return np.asarray(above - below).clip(0, 1)

    def _estimate(
        self, question: Question, parameter: str, sizes: ArrayLike, effects: dict[str, float]
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Its mean and SD over studies, its posterior SD, and the degrees of freedom.

        The fit is linear in what the sessions tell, with its prior on every parameter's effect,
        and has to estimate the spread as a t test does.
        """
        n, j = np.atleast_1d(np.asarray(sizes, float)), self.names.index(parameter)
        told, degrees = {
            "group": (self.information / 2, 2 * n - 2),
            "slope": (self.information, n - 2),
            "change": (self._of_a_change(question), n - 1),
        }[question.test]
        data = (n - (question.test == "slope"))[:, None, None] * told
        posterior = np.linalg.inv(data + np.diag(self.prior_sd**-2.0))
        expected = (posterior @ data @ _effects(effects, self.names, self.spread))[:, j]
        error = np.sqrt((posterior @ data @ posterior)[:, j, j])
        return expected, error, np.sqrt(posterior[:, j, j]), degrees

    def _of_a_change(self, question: Question) -> Floats:
        """What lasts from visit to visit drops out of a person's difference."""
        passing = np.sqrt(1 - np.array([stability_of(question, name) for name in self.names]))
        noise = np.linalg.inv(self.information) - self.spread
        return np.linalg.inv(2 * (noise + self.spread * np.outer(passing, passing)))


def stability_of(question: Question, parameter: str) -> float:
    pilot = question.population
    if question.stability is not None:
        return question.stability
    if pilot and pilot.icc and parameter in pilot.parameters:
        return pilot.icc[pilot.parameters.index(parameter)]
    return USUAL_STABILITY
