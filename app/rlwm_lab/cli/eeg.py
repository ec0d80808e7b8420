"""`rlwm eeg` and `rlwm events`."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rlwm.eeg.settings import DEFAULT_MODEL, EegSettings
from rlwm_lab.cli import exported
from rlwm_lab.cli.options import out_option, trial_files

if TYPE_CHECKING:
    import pandas as pd

Handler = Callable[..., None]

DEFAULTS = EegSettings()
SHOW_DEFAULTS = {"show_default": True}

model_option = click.option(
    "--model", default=DEFAULT_MODEL, metavar="NAME", help="The model that gives Q and δ."
)


class NeedsEegExtra(click.Command):
    """Says what to install before it asks for any argument. Its help needs no MNE."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        wants_help = not set(ctx.help_option_names).isdisjoint(args)
        if not wants_help and not (find_spec("mne") and find_spec("pymatreader")):
            raise click.ClickException(
                'EEG analysis needs the extra "eeg". In a checkout, run: pip install ".[eeg]"'
            )
        return super().parse_args(ctx, args)


def setting(flag: str, name: str, text: str, **more: Any) -> Callable[[Handler], Handler]:
    """An option that sets a field of `EegSettings` and takes its default from there."""
    return click.option(flag, name, default=getattr(DEFAULTS, name), help=text, **more)


@click.command(cls=NeedsEegExtra, context_settings=SHOW_DEFAULTS)
@trial_files
@click.option(
    "--stimulus-epochs",
    required=True,
    metavar="PATTERN",
    help="Path of a .fif or .set file with {participant} in it; {participant:02} pads with zeros.",
)
@click.option("--feedback-epochs", metavar="PATTERN", help="Likewise. Needed for FPE and the link.")
@click.option(
    "--continuous",
    metavar="PATTERN",
    help="Likewise, the recordings that the events files are for. [default: beside the epochs]",
)
@out_option
@model_option
@click.option("--skip-missing", is_flag=True, help="Leave out people who have no epochs.")
@setting(
    "--high-pass",
    "high_pass_hz",
    "High-pass edge. On epochs it can make false effects.",
    metavar="HZ",
    type=float,
)
@setting("--low-pass", "low_pass_hz", "Low-pass edge; 0 for none.", metavar="HZ")
@setting("--sample-rate", "sample_rate_hz", "Downsample to this; 0 to leave as is.", metavar="HZ")
@setting("--reference", "reference", "average, none, or channels such as TP9,TP10.")
@setting(
    "--baseline", "baseline_s", "The baseline, in seconds.", type=(float, float), metavar="FROM TO"
)
@click.option("--no-baseline", is_flag=True, help="Subtract no baseline.")
@setting(
    "--feedback-baseline",
    "feedback_baseline",
    "The event that the baseline of a feedback-locked epoch precedes.",
    type=click.Choice(["feedback", "stimulus"]),
)
@setting(
    "--window",
    "window_s",
    "The times to analyse, in seconds.",
    type=(float, float),
    metavar="FROM TO",
)
@setting("--montage", "montage", "One of MNE's, for the files' own positions.", metavar="NAME")
@setting(
    "--drop-channel",
    "drop_channels",
    "Leave this channel out. Repeat for several.",
    multiple=True,
    metavar="NAME",
)
@setting("--cluster-p", "cluster_p", "Points below this p form clusters.")
@setting("--alpha", "alpha", "Clusters below this p are significant.")
@setting("--permutations", "permutations", "Sign flips in each test.")
@setting(
    "--masks",
    "masks",
    "Whose data make a person's masks. The paper's way, everyone, is circular.",
    type=click.Choice(["others", "everyone"]),
)
@setting("--largest-low-set-size", "largest_low_set_size", "Larger ones count as high.")
@setting("--seed", "seed", "For the fit and the permutations.")
def eeg(
    trials: "pd.DataFrame",
    stimulus_epochs: str,
    feedback_epochs: str | None,
    continuous: str | None,
    out: Path,
    model: str,
    skip_missing: bool,
    **options: Any,
) -> None:
    """Read EEG with the fitted model, as Collins & Frank 2018 do.

    FILE holds the trials. Writes clusters.csv, further tables, BIDS events and report.html.
    """
    from rlwm.eeg import analyze, write_results

    settings = _settings(**options)
    out.mkdir(parents=True, exist_ok=True)
    _, left_out = exported.checked(trials)
    results = analyze(
        trials[~trials["participant"].isin(left_out)],
        stimulus_epochs,
        feedback_epochs,
        settings,
        model=model,
        continuous=continuous,
        skip_missing=skip_missing,
        progress=True,
    )
    for note in results.notes:
        click.echo(f"Note: {note}", err=True)
    write_results(results, out)
    click.echo(f"Significant clusters: {len(results.clusters)}. See {out / 'report.html'}")


def _settings(reference: str, no_baseline: bool, **options: Any) -> EegSettings:
    for name in ("high_pass_hz", "low_pass_hz", "sample_rate_hz"):
        options[name] = options[name] or None
    if no_baseline:
        options["baseline_s"] = None
    channels = tuple(name.strip() for name in reference.split(","))
    options["reference"] = {"average": "average", "none": None}.get(reference.lower(), channels)
    return EegSettings(**options)


@click.command(context_settings=SHOW_DEFAULTS)
@trial_files
@out_option
@model_option
@click.option(
    "--stimulus-onset",
    metavar="COLUMN",
    help="Your column of onsets, in seconds unless its name ends in _ms.",
)
@click.option("--feedback-onset", metavar="COLUMN", help="Likewise, on the same clock.")
@click.option(
    "--first-onset",
    type=float,
    metavar="SECONDS",
    help="Shift each person's clock so that the first learning stimulus falls here.",
)
def events(
    trials: "pd.DataFrame",
    out: Path,
    model: str,
    stimulus_onset: str | None,
    feedback_onset: str | None,
    first_onset: float | None,
) -> None:
    """Write the model's per-trial regressors as BIDS events.tsv, for other EEG or fMRI software."""
    from rlwm.eeg import trial_regressors, with_onsets, write_events

    regressors = trial_regressors(trials, model)
    timed = with_onsets(regressors, stimulus_onset, feedback_onset, first_onset)
    if untimed := write_events(timed, out):
        click.echo(
            f"Note: the onsets are n/a for {', '.join(untimed)}. "
            "Name the column that holds them with --stimulus-onset.",
            err=True,
        )
    click.echo(f"Wrote an events file for each participant to {out}")
