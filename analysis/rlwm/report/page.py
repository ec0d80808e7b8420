"""Put the report together."""

from base64 import b64encode
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from rlwm.checks.regressions import is_of_regression
from rlwm.common.figures import SET_SIZE_COLOURS
from rlwm.report import CONTENT_SECURITY_POLICY, STYLE, _answer, _model_tables, _tables, _trust
from rlwm.report._flow import flow
from rlwm.report._methods import methods
from rlwm.report._methods_model import priors
from rlwm.report._people import people
from rlwm.report.plots import plots
from rlwm.results import Results


def _data_url(svg: str) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"


TEMPLATES = Environment(
    loader=PackageLoader("rlwm.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["data_url"] = _data_url
TEMPLATES.filters["thousands"] = "{:,}".format
TEMPLATES.globals.update(
    colours=SET_SIZE_COLOURS,
    policy=CONTENT_SECURITY_POLICY,
    style=STYLE,
    version=version("rlwm-lab"),
)


def render(analysis: Results, title: str, source: str) -> str:
    effects = _answer.effects(analysis)
    leading = _answer.leading(effects, analysis.question)
    return TEMPLATES.get_template("report.html").render(
        title=title,
        source=source,
        notes=[note for note in analysis.notes if not is_of_regression(note)],
        regression_notes=list(filter(is_of_regression, analysis.notes)),
        analysis=analysis,
        flow=flow(analysis.inclusion, analysis.settings.n_erased, analysis.settings.n_declined),
        effects=effects,
        leading=leading,
        priors=priors(analysis),
        answer=_answer,
        trust=_trust,
        tables=_tables,
        model_tables=_model_tables,
        plots=plots(analysis, leading),
        methods=methods(analysis) if analysis.n_included else [],
        people=list(people(analysis)),
    )
