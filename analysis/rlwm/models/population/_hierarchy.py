"""The population's side of the sampler: means, effects and covariances.

Each sweep draws them given the sessions' points (centred, which is exact and fast where the data
are strong), and every other one moves a few of them with the sessions carried along (which is fast
where the data are weak).
"""

from itertools import zip_longest

import numpy as np

from rlwm.models._layout import Floats, Integers
from rlwm.models._simd import WIDTH
from rlwm.models.population._chains import REDRAW_EVERY, Chains, by_chain
from rlwm.models.population._conjugate import Layer, draw_covariance, draw_people, draw_weights
from rlwm.models.population._guide import Guide, coordinates
from rlwm.models.population._moves import carry_groups
from rlwm.models.population._surrogate import transposed
from rlwm.models.population.prior import SCALE_WIDTH, Prior

# Overshooting is slow to cover a long way, so early sweeps and every tenth one draw afresh.
_KEPT, _FRESH_EVERY = -0.9, 10


class Hierarchy:
    """`design` is (sessions, columns): ones, then each term centred and scaled for its prior."""

    def __init__(self, chains: Chains, design: Floats, prior: Prior) -> None:
        self.chains, self.design, self.rng = chains, design, chains.rng
        k, q, n_levels = chains.k, design.shape[1], len(chains.levels)
        self._centre = np.vstack([prior.mean, np.zeros((q - 1, k))])
        self._firmness = np.vstack([prior.mean_sd, *[prior.effect_sd] * (q - 1)]) ** -2.0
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
                self._firmness[: len(axes)],
                self._centre,
                scale_centre,
                prior.wishart_matrix(within=bool(number)),
                prior.degrees,
            )
            self._layers.append(layer)
        self._guides: list[Guide] = []
        self._n_sweeps = 0

    def covariances(self) -> Floats:
        """(chains, levels, k, k)."""
        precisions = np.array([level.now.precision for level in self.chains.levels])
        return np.linalg.inv(precisions.transpose(3, 0, 1, 2))

    def sweep(self, tuning: float) -> None:
        self._n_sweeps += 1
        for level, guide in zip_longest(self.chains.levels, self._guides):
            self.chains.move(level, tuning)
            if guide and self._n_sweeps % REDRAW_EVERY == 0:
                self.chains.move(level, tuning, int(guide.pick(1, self.rng)[0]))
            self._draw_population(_KEPT if guide and self._n_sweeps % _FRESH_EVERY else 0.0)
        for number, guide in enumerate(self._guides):
            if (self._n_sweeps + number) % 2:
                self._carry(number, guide, tuning)

    def adapt(self, weights: Floats, covariances: Floats) -> None:
        """Guide the carrying moves by recent draws, which are (draws, chains, ...)."""
        sizes = [guide.size for guide in self._guides] or [1.0] * len(self.chains.levels)
        self._guides = [
            Guide(coordinates(weights, covariances[:, :, number]), size)
            for number, size in enumerate(sizes)
        ]

    def _draw_population(self, kept: float) -> None:
        rng, k, people = self.rng, self.chains.k, self.chains.levels[0]
        if len(self._layers) > 1:
            normals = rng.standard_normal((people.n, k, WIDTH))
            draw_people(people.groups.edges, self._layers[0], self._layers[1], normals)
        for layer in self._layers:
            draw_weights(layer, kept, rng.standard_normal((len(layer.axes), k, WIDTH)))
            degrees = layer.degrees + len(layer.deviations) - np.arange(k)
            chis = np.sqrt(rng.chisquare(degrees[:, None], (k, WIDTH)))
            normals = rng.standard_normal((k + 2, k, WIDTH))
            draw_covariance(layer, kept, normals, chis, rng.standard_exponential((3, k, WIDTH)))

    def _carry(self, number: int, guide: Guide, tuning: float) -> None:
        level = self.chains.levels[number]
        now = level.now
        here = coordinates(self.weights, np.linalg.inv(by_chain(now.precision)).astype(float))
        step, gain = guide.propose(here, self.rng)
        shift, stretch = transposed(step[:, :, :-1]), step[:, :, -1]
        shrink = np.exp(-stretch.T)
        new = level.new._replace(precision=now.precision * shrink * shrink[:, None])
        np.add(now.points, (self.design @ shift).transpose(1, 2, 0), out=new.points)
        gains = np.empty((level.n, WIDTH))
        self.chains.in_threads(carry_groups, level.groups, now, new, gains)

        layer = self._layers[number]
        scales = layer.log_scales.T - layer.scale_centre
        gain += gains.sum(axis=0)
        gain -= (self._firmness * shift * (self.weights - self._centre + shift / 2)).sum(
            axis=(1, 2)
        )
        gain -= (stretch * (level.n + (scales + stretch / 2) / SCALE_WIDTH**2)).sum(axis=1)
        accepted = gain > -self.rng.exponential(size=WIDTH)
        for old, proposed in zip(now, new, strict=True):
            np.copyto(old, proposed, where=accepted)
        self.weights += shift * accepted[:, None, None]
        layer.log_scales[:] += stretch.T * accepted
        guide.tune(accepted.sum() / WIDTH, tuning)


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
