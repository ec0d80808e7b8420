"""The population's side of the sampler: means, effects and covariances.

Each sweep draws them given the sessions' parameters. That is the centred parameterisation, which
mixes well where the data are strong. Every other sweep also moves a few of them together with the
sessions, which mixes well where the data are weak. Alternating the two is interweaving (Yu & Meng
2011).
"""

from itertools import zip_longest

import numpy as np

from rlwm.models._engine.layout import Floats, Integers
from rlwm.models._engine.simd import WIDTH
from rlwm.models.population._sampler.chains import REDRAW_EVERY, Chains, by_chain
from rlwm.models.population._sampler.conjugate import (
    Layer,
    draw_covariance,
    draw_people,
    draw_weights,
)
from rlwm.models.population._sampler.moves import move_with_population
from rlwm.models.population._sampler.population_proposal import PopulationProposal, coordinates
from rlwm.models.population._sampler.surrogate import transposed
from rlwm.models.population.prior import SCALE_WIDTH, Prior

# Over-relaxation (Adler 1981) suppresses the random walk of weakly identified means. It is slow to
# cover a long distance, so early sweeps and every tenth one make an independent Gibbs draw instead.
_RELAXATION, _FRESH_EVERY = -0.9, 10


class Hierarchy:
    """`design` is (sessions, columns): ones, then each term centred and scaled for its prior."""

    def __init__(self, chains: Chains, design: Floats, prior: Prior) -> None:
        self.chains, self.design, self.rng = chains, design, chains.rng
        k, q, n_levels = chains.k, design.shape[1], len(chains.levels)
        self._centre = np.vstack([prior.mean, np.zeros((q - 1, k))])
        self._prior_precision = np.vstack([prior.mean_sd, *[prior.effect_sd] * (q - 1)]) ** -2.0
        weights = np.repeat(self._centre[:, :, None], WIDTH, axis=2)
        self.weights = weights.transpose(2, 0, 1)  # (chains, columns, k)
        scale_centre = np.log(prior.sd) - 0.5 * np.log(n_levels)
        self._layers = []
        for number, level in enumerate(chains.levels):
            axes, rows = _axes(design, level.groups.edges)
            layer = Layer(
                weights,
                scale_centre[:, None] + SCALE_WIDTH * self.rng.standard_normal((k, WIDTH)),
                level.now.precision,
                level.now.deviations,
                axes,
                rows,
                self._prior_precision[: len(axes)],
                self._centre,
                scale_centre,
                prior.wishart_matrix(within=bool(number)),
                prior.degrees,
            )
            self._layers.append(layer)
        self._proposals: list[PopulationProposal] = []
        self._n_sweeps = 0

    def covariances(self) -> Floats:
        """(chains, levels, k, k)."""
        precisions = np.array([level.now.precision for level in self.chains.levels])
        return np.linalg.inv(precisions.transpose(3, 0, 1, 2))

    def sweep(self, tuning: float) -> None:
        self._n_sweeps += 1
        for level, proposal in zip_longest(self.chains.levels, self._proposals):
            self.chains.move(level, tuning)
            if proposal and self._n_sweeps % REDRAW_EVERY == 0:
                self.chains.move(level, tuning, int(proposal.pick(1, self.rng)[0]))
            self._draw_population(
                _RELAXATION if proposal and self._n_sweeps % _FRESH_EVERY else 0.0
            )
        for number, proposal in enumerate(self._proposals):
            if (self._n_sweeps + number) % 2:
                self._move_with_sessions(number, proposal, tuning)

    def adapt(self, weights: Floats, covariances: Floats) -> None:
        """Fit the joint moves' proposals to recent draws, which are (draws, chains, ...)."""
        sizes = [proposal.size for proposal in self._proposals] or [1.0] * len(self.chains.levels)
        self._proposals = [
            PopulationProposal(coordinates(weights, covariances[:, :, number]), size)
            for number, size in enumerate(sizes)
        ]

    def _draw_population(self, relaxation: float) -> None:
        rng, k, people = self.rng, self.chains.k, self.chains.levels[0]
        if len(self._layers) > 1:
            normals = rng.standard_normal((people.n, k, WIDTH))
            draw_people(people.groups.edges, self._layers[0], self._layers[1], normals)
        for layer in self._layers:
            draw_weights(layer, relaxation, rng.standard_normal((len(layer.axes), k, WIDTH)))
            degrees = layer.degrees + len(layer.deviations) - np.arange(k)
            chis = np.sqrt(rng.chisquare(degrees[:, None], (k, WIDTH)))
            normals = rng.standard_normal((k + 2, k, WIDTH))
            draw_covariance(
                layer, relaxation, normals, chis, rng.standard_exponential((3, k, WIDTH))
            )

    def _move_with_sessions(self, number: int, proposal: PopulationProposal, tuning: float) -> None:
        level = self.chains.levels[number]
        now = level.now
        here = coordinates(self.weights, np.linalg.inv(by_chain(now.precision)).astype(float))
        step, log_ratio = proposal.propose(here, self.rng)
        shift, log_sd_step = transposed(step[:, :, :-1]), step[:, :, -1]
        inverse_factor = np.exp(-log_sd_step.T)
        new = level.new._replace(precision=now.precision * inverse_factor * inverse_factor[:, None])
        np.add(now.points, (self.design @ shift).transpose(1, 2, 0), out=new.points)
        log_ratios = np.empty((level.n, WIDTH))
        self.chains.in_threads(move_with_population, level.groups, now, new, log_ratios)

        layer = self._layers[number]
        scales = layer.log_scales.T - layer.scale_centre
        log_ratio += log_ratios.sum(axis=0)
        log_ratio -= (
            self._prior_precision * shift * (self.weights - self._centre + shift / 2)
        ).sum(axis=(1, 2))
        log_ratio -= (log_sd_step * (level.n + (scales + log_sd_step / 2) / SCALE_WIDTH**2)).sum(
            axis=1
        )
        accepted = log_ratio > -self.rng.exponential(size=WIDTH)
        for old, proposed in zip(now, new, strict=True):
            np.copyto(old, proposed, where=accepted)
        self.weights += shift * accepted[:, None, None]
        layer.log_scales[:] += log_sd_step.T * accepted
        proposal.tune(accepted.sum() / WIDTH, tuning)


def _axes(design: Floats, edges: Integers) -> tuple[Floats, Floats]:
    """Changes of the weights that move all sessions of a group alike, and by how much.

    The first is the mean. The others mix the effects, which share one prior, so that they are
    independent even where covariates are correlated.
    """
    rows = design[edges[:-1]]
    constant = (rows.repeat(np.diff(edges), axis=0) == design).all(axis=0)
    axes = np.eye(design.shape[1])[constant]
    effects = rows[:, constant][:, 1:]
    axes[1:] = np.linalg.eigh(effects.T @ effects)[1].T @ axes[1:]
    return axes, axes @ rows.T
