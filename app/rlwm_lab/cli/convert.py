"""`rlwm convert`: another lab's files as our trial table."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rlwm.errors import InputError
from rlwm_lab.cli.options import trial_files

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@trial_files
@click.option(
    "--out",
    required=True,
    metavar="FILE.csv",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write the trial table.",
)
def convert(trials: "pd.DataFrame", out: Path) -> None:
    """Turn another lab's files into our trial table.

    FILE is CSV, TSV, xlsx, jsPsych JSON or Matlab, or a folder or zip of such files.
    """
    from rlwm.common.writing import write_csv

    if out.exists() and any(map(out.samefile, click.get_current_context().params["files"])):
        raise InputError(f"--out would overwrite {out}, which was read. Choose another name.")
    if out.suffix.lower() in (".xlsx", ".mat", ".json", ".tsv", ".zip"):
        raise InputError(f"The trial table is CSV, so give --out {out.with_suffix('.csv')}.")
    write_csv(trials, out)
    click.echo(f"Wrote {len(trials):,} trials to {out}.")
