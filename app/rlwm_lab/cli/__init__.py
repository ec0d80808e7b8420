"""The `rlwm` command. Each imports what it needs when it runs, so that help is instant."""

import io
import sys
from typing import Any

import click

from rlwm.errors import InputError
from rlwm_lab.cli import (
    analyze,
    backups,
    bots,
    convert,
    doctor,
    eeg,
    export,
    modelling,
    planning,
    serving,
    setup,
    status,
    studies,
    users,
)
from rlwm_lab.logs import outage

COMMANDS = [
    analyze.analyze,
    backups.backup,
    backups.restore,
    bots.bots,
    convert.convert,
    doctor.doctor,
    eeg.eeg,
    eeg.events,
    export.export,
    modelling.fit,
    modelling.simulate,
    modelling.recover,
    planning.power,
    serving.serve,
    serving.demo,
    serving.worker,
    setup.setup,
    status.status,
    studies.study,
    studies.invite,
    users.user,
]


class PlainErrors(click.Group):
    """Shows bad input as one line, without a traceback."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        # Windows gives a pipe or a file a code page, which has no δ.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except Exception as error:
            if reason := outage(error):
                raise click.ClickException(f"The database is down or full: {reason}") from error
            raise


@click.group(
    cls=PlainErrors, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="rlwm-lab")
def main() -> None:
    """Supervised remote testing with the RLWM task, from invitation to fitted parameters."""


def _keep_summaries_whole(group: click.Group) -> None:
    """Click cuts a summary to one line, unless it is given as `short_help`, which it wraps."""
    for command in group.commands.values():
        command.short_help = command.get_short_help_str(limit=sys.maxsize)
        if isinstance(command, click.Group):
            _keep_summaries_whole(command)


_keep_summaries_whole(main)
