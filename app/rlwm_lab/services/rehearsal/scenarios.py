"""The bots of a rehearsal. Between them they raise every common kind of alert."""

from rlwm_lab.services.bots.behaviours import Behaviour
from rlwm_lab.services.bots.incidents import Incident


def _bot(name: str, *incidents: Incident) -> Behaviour:
    return Behaviour(name=f"Bot {name}", incidents=incidents)


# Their names give nothing away, and their incidents are spread over the first three minutes.
SCENARIOS = (
    _bot("Alder"),
    _bot("Birch", Incident("drops", 8, 40)),
    _bot("Cedar", Incident("asks_for_help", 16, 180)),
    Behaviour(name="Bot Elm", learns=False, median_rt_ms=1100, lapse_rate=0.06),
    _bot("Fir", Incident("leaves_tab", 26, 45), Incident("leaves_fullscreen", 60, 20)),
    _bot("Hazel", Incident("lags", 36, 30)),
    _bot("Juniper", Incident("long_break", 27, 240)),
    _bot("Larch", Incident("dawdles", 52, 10)),
    _bot("Maple", Incident("one_key", 69, 36)),
    _bot("Oak", Incident("idles", 44, 90), Incident("misses", 80, 8)),
    _bot("Pine", Incident("forgets_to_resume", length=240)),
    _bot("Rowan", Incident("withdraws", 95)),
)
