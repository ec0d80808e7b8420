"""Every choice in the EEG analysis. The defaults are our reading of Collins & Frank 2018."""

from dataclasses import dataclass
from typing import Literal

from rlwm.errors import InputError

Lock = Literal["stimulus", "feedback"]

DEFAULT_MODEL = "rlwm_2018"
MAX_PERMUTATIONS = 100_000


@dataclass(frozen=True)
class EegSettings:
    """How epochs are prepared and tested. A step whose setting is None is left out."""

    high_pass_hz: float | None = None
    """The paper's 0.5 Hz is for the continuous recording: on epochs it makes false effects."""
    low_pass_hz: float | None = 20.0
    sample_rate_hz: float | None = 125.0
    reference: tuple[str, ...] | Literal["average"] | None = "average"
    baseline_s: tuple[float, float] | None = (-0.1, 0.0)
    feedback_baseline: Lock = "feedback"
    """The event that the baseline of a feedback-locked epoch precedes."""
    window_s: tuple[float, float] = (-0.1, 0.7)
    montage: str | None = None
    """One of MNE's built-in montages, in place of the positions in the files."""
    drop_channels: tuple[str, ...] = ()
    cluster_p: float = 0.001
    alpha: float = 0.05
    permutations: int = 1000
    masks: Literal["others", "everyone"] = "others"
    """Whose data make a person's masks. The paper uses everyone's, which is circular."""
    largest_low_set_size: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        high, low, rate = self.high_pass_hz, self.low_pass_hz, self.sample_rate_hz
        rules = {
            "filter edges and the sample rate must be above 0": all(
                value is None or value > 0 for value in (high, low, rate)
            ),
            "the high-pass edge must be below the low-pass edge": not (high and low) or high < low,
            "the window must start before it ends": self.window_s[0] < self.window_s[1],
            "the baseline must start before it ends": (
                self.baseline_s is None or self.baseline_s[0] < self.baseline_s[1]
            ),
            "the cluster-forming p and alpha must lie between 0 and 1": (
                0 < self.cluster_p < 1 and 0 < self.alpha < 1
            ),
            f"permutations must exceed 1/alpha and be at most {MAX_PERMUTATIONS:,}": (
                self.permutations * self.alpha > 1 and self.permutations <= MAX_PERMUTATIONS
            ),
            'masks must be "others" or "everyone"': self.masks in ("others", "everyone"),
            'the feedback baseline must be "feedback" or "stimulus"': (
                self.feedback_baseline in ("feedback", "stimulus")
            ),
            'the reference must be "average", a tuple of channel names or None': (
                self.reference == "average" or not isinstance(self.reference, str)
            ),
            "the seed cannot be negative": self.seed >= 0,
        }
        for rule, holds in rules.items():
            if not holds:
                raise InputError(f"EEG settings: {rule}")
