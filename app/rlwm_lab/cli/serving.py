"""`rlwm serve`, `rlwm demo` and `rlwm worker`."""

import os
import signal
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from rlwm_lab.cli.installation import with_settings
from rlwm_lab.logs import start_logging

if TYPE_CHECKING:
    from rlwm_lab.settings import Settings
    from rlwm_lab.store.database import Database

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks one."
)


def prepare_to_serve() -> None:
    start_logging()
    # A service manager's stop should close down as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@click.command()
@with_settings
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@port_option
@click.option("--no-worker", is_flag=True, help="Leave the jobs to `rlwm worker` processes.")
def serve(settings: "Settings", host: str, port: int, no_worker: bool) -> None:
    """Run the web server and a worker."""
    from rlwm_lab.server import serving
    from rlwm_lab.services.accounts import links

    async def announce(database: "Database") -> None:
        click.echo(f"RLWM Lab is at {settings.address}")
        with database.write() as db:
            link = links.first_account(db, settings)
        if link:
            click.echo(f"Create the first account at {link}")

    prepare_to_serve()
    with suppress(KeyboardInterrupt):
        serving.serve(settings, host, port, worker=not no_worker, beside=announce)


@click.command()
@port_option
def demo(port: int) -> None:
    """Serve throw-away data, with bots at work and a link to take part."""
    from rlwm_lab.server import serving
    from rlwm_lab.services.rehearsal.demo import run_demo
    from rlwm_lab.settings import load_settings

    # Whatever names a real installation must reach neither the demo nor its worker.
    for name in [name for name in os.environ if name.upper().startswith("RLWM_")]:
        del os.environ[name]
    prepare_to_serve()
    with suppress(KeyboardInterrupt), TemporaryDirectory(prefix="rlwm-demo-") as folder:
        settings = load_settings(Path(folder))
        bots = partial(run_demo, settings=settings, say=click.echo)
        serving.serve(settings, "127.0.0.1", port, worker=True, beside=bots)


@click.command()
@with_settings
def worker(settings: "Settings") -> None:
    """Run a worker alone. It fits the models as sessions end."""
    from rlwm_lab.server.worker import run_worker

    run_worker(settings)
