"""`rlwm bots`."""

import asyncio
from dataclasses import replace

import click

from rlwm.errors import InputError


def _factor(text: str) -> tuple[str, float]:
    condition, _, number = text.rpartition("=")
    return condition.strip().lower(), click.FloatRange(0, 100)(number)


@click.command()
@click.argument("links", metavar="LINK...", nargs=-1, required=True)
@click.option(
    "--speed",
    type=click.FloatRange(0, min_open=True),
    default=1.0,
    show_default=True,
    help="How many times as fast as a person. The RTs stay a person's.",
)
@click.option(
    "--behaviour",
    type=click.Choice(["learner", "random", "slow", "flaky"]),
    default="learner",
    show_default=True,
    help="How the bots play.",
)
@click.option(
    "--forgetfulness",
    "factors",
    metavar="[CONDITION=]FACTOR",
    multiple=True,
    callback=lambda _, __, texts: dict(map(_factor, texts)),
    help="Plants an effect: 2 forgets twice as often as usual, and loss=2 only in that condition.",
)
def bots(links: tuple[str, ...], speed: float, behaviour: str, factors: dict[str, float]) -> None:
    """Play whole sessions over the real protocol. Exits 0 when all are complete."""
    from rlwm_lab.services.bots.behaviours import BEHAVIOURS
    from rlwm_lab.services.bots.player import Bot

    overall = factors.pop("", 1)
    chosen = replace(BEHAVIOURS[behaviour], forgetfulness=overall, by_condition=factors)

    async def play(number: int, link: str) -> bool:
        def say(news: str) -> None:
            click.echo(f"Bot {number} {news}", err=True)

        try:
            await Bot(link, chosen, speed, say).play()
        except InputError as error:
            say(f"did not finish. {error}")
            return False
        return True

    async def play_all() -> int:
        return sum(await asyncio.gather(*(play(*link) for link in enumerate(links, start=1))))

    n_complete = asyncio.run(play_all())
    click.echo(f"{n_complete} of {len(links)} sessions are complete.")
    if n_complete < len(links):
        raise SystemExit(1)
