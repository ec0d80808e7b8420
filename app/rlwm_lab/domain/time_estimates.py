"""How long the rest of a session will take."""

from rlwm_lab.domain.progress import Progress
from rlwm_lab.domain.snapshot import Snapshot

USUAL_RT_MS = 700  # until some have been measured


def minutes_left(snapshot: Snapshot, step: int, progress: Progress) -> int:
    """From that step to the end, at this person's pace, leaving out waits for a release."""
    n_rts, total_ms, _ = progress.checks.rt_sums
    rt_ms = total_ms / n_rts if n_rts else USUAL_RT_MS
    seconds = 0.0
    for later in snapshot.procedure.steps[step:]:
        done, total = later.trials(snapshot.plan, progress.position)
        seconds += (total - done) * later.trial_ms(snapshot.plan, rt_ms) / 1000
        seconds += 0 if done else later.reading_s
    return max(1, round(seconds / 60))
