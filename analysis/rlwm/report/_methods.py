"""A draft of a paper's methods, from the design, the settings and the data."""

from importlib.metadata import version

import pandas as pd

from rlwm.checks import predictive, rules
from rlwm.checks.regressions import PRIOR_SD
from rlwm.checks.validation import N_RUNS
from rlwm.common.words import counted, listing
from rlwm.models.catalog import MODELS, find_model
from rlwm.report._answer import Row, variation_words
from rlwm.report._methods_model import model_paragraph, prior_sentences
from rlwm.report._methods_task import tasks
from rlwm.report._trust import by_group, flags_in_words
from rlwm.report.wording import percent
from rlwm.results import Results
from rlwm.robustness import HELD_OUT_MARGIN, WITHOUT_PARAMETER

_PRIMARY = {
    "plan": "as planned",
    "named": "chosen for this analysis [say when, and why]",
    "default": "the software's default for this design",
}


def methods(analysis: Results) -> list[str]:
    """Paragraphs on the participants, the task, the effects, the checks and the models."""
    paragraphs = [_participants(analysis), *tasks(analysis)]
    paragraphs += [model_paragraph(analysis.population)] if analysis.population else []
    paragraphs += [write(analysis) for write in (_effects, _robustness, _checks, _models)]
    return [" ".join(filter(None, sentences)) for sentences in paragraphs if any(sentences)]


def _participants(analysis: Results) -> list[str]:
    began = analysis.inclusion[analysis.inclusion["n_trials"] > 0]
    analysed = analysis.included(analysis.quality)
    left_out = began["left_out"].value_counts()
    visits = (
        f", with {len(analysed):,} of their {counted(len(began), 'visit')}"
        if analysis.has_visits
        else ""
    )
    everyone = counted(began["person"].nunique(), "participant")
    sentences = [f"We analysed {analysis.n_people:,} of {everyone}{visits}."]
    unit = "visit" if analysis.has_visits else "participant"
    plan = analysis.settings.plan
    if n := left_out.get("incomplete"):
        sentences.append(f"{counted(n, unit)} did not finish the learning phase.")
    if rules_in_force := plan and "; ".join(plan.exclusions.in_words().values()):
        n = left_out.get("rule", 0)
        sentences.append(f"The planned rules ({rules_in_force}) left out {counted(n, unit)}.")
    if n := left_out.get("excluded"):
        sentences.append(f"We excluded {counted(n, unit)} [give the reasons].")
    if n := analysis.settings.n_erased:
        sentences.append(f"The data of {n:,} more had been erased.")
    if n := analysis.settings.n_declined:
        sentences.append(f"Another {n:,} did not consent.")
    needed = analysed["criterion"].min(), analysed["criterion"].max()
    sentences.append(
        f"Of the {unit}s analysed, {analysed['meets_criterion'].sum():,} met the criterion of over "
        f"{'–'.join(dict.fromkeys(f'{least:.0%}' for least in needed))} accuracy on the last two "
        "presentations of each picture"
        + (", which allows for unreliable feedback" if needed[0] < rules.CRITERION_ACCURACY else "")
        + "."
    )
    return [*sentences, flags_in_words(analysis) if len(by_group(analysis)) > 1 else ""]


def _effects(analysis: Results) -> list[str]:
    question, fit, plan = analysis.question, analysis.population, analysis.settings.plan
    terms = listing(term.replace(":", " × ") for term in question.terms)
    references = listing(f"{level} for {name}" for name, level in question.reference.items())
    sentences = [
        "The person was the unit of every test, and visits were repeated measures."
        if analysis.n_people < analysis.n_included
        else "",
        f"The terms were {terms}." if terms else "",
        f"The reference level was {references}." if references else "",
        "Numbers were centred on their mean, within its group for a slope in one group."
        if question.variables.keys() - question.reference.keys()
        else "",
        f"The {listing(question.confounds)} was a term because it differed between sessions."
        if question.confounds
        else "",
        f"Effects are of the {counted(question.n_people, 'participant')} who had every term."
        if question.n_people < analysis.n_people
        else "",
    ]
    if plan and (planned := _planned(analysis)):
        sentences.append(
            f"Their effects on {listing(planned)} were planned ({plan.standing}) [say whether "
            "before the data were seen], and all others were exploratory."
        )
    elif terms:
        sentences.append("All effects were exploratory.")
    if amendments := analysis.settings.amendments_in_words():
        sentences += [*amendments, "[Say why the plan was amended.]"]
    if fit:
        why = _PRIMARY[question.model_from]
        if plan and plan.primary_model and find_model(plan.primary_model).name != fit.model:
            why = f"although the plan named {plan.primary_model} [say why]"
        sentences += [f"The primary model was {fit.model}, {why}.", fit.method]
        sentences += [prior_sentences(fit), fit.warning]
    if len(analysis.measure_effects):
        sentences.append(
            "Model-free measures were regressed on the terms"
            + (
                ", with a random intercept for each person,"
                if analysis.n_people < analysis.n_included
                else ""
            )
            + " with the standard errors and degrees of freedom of Bell & McCaffrey (2002)."
        )
        sentences.append(
            "Their changes between visits compared each person with themselves."
            if "visit" in question.terms and analysis.n_people < analysis.n_included
            else ""
        )
    sentences.append("Intervals are 95%, and not corrected for their number." if terms else "")
    reliability = analysis.reliability
    if reliability["split_half"].notna().any():
        sentences.append(
            "Split-half reliability was Spearman's correlation between alternate blocks of each "
            "set size" + (", fitted apart" if fit else "") + "."
        )
    if reliability.loc[reliability["model"].isna(), "retest"].notna().any():
        sentences.append("Retest reliability of measures was ICC(3,1) of the first two visits.")
    return sentences


def _robustness(analysis: Results) -> list[str]:
    sentences, smallest = [], analysis.question.smallest_effect
    if len(analysis.effects) or len(analysis.measure_effects):
        sentences.append(
            "An effect was called higher or lower if its 95% interval left out 0, else negligible "
            f"if its 90% interval lay within ±{smallest:g} SD between people, and else unclear."
        )
    varied = pd.concat([analysis.robustness, analysis.measure_robustness]).assign(parameter="")
    is_lacking = varied["variation"] == WITHOUT_PARAMETER
    rows = varied[~is_lacking].drop_duplicates("variation").to_dict("records")
    if counting := _variations([row for row in rows if row["counts"]]):
        sentences.append(
            f"Where they applied, effects were estimated again {counting}. An effect was "
            "said to depend on the analysis if one of these changed its conclusion and moved it by "
            "more than its posterior SD, or its standard error."
        )
    if is_lacking.any():
        sentences.append("So was a clear effect on a parameter that all of those models lacked.")
    if shown := _variations([row for row in rows if not row["counts"]]):
        sentences.append(
            f"Estimates {shown} were only shown, as the model added RTs, did not suit the "
            f"data, or predicted held-out blocks worse by over {HELD_OUT_MARGIN:g} nats a trial."
        )
    if len(analysis.robustness):
        sentences.append("Variations were short runs of the sampler, with no test of convergence.")
    if "wmh_extended" in set(varied["variation"]):
        sentences.append("Model wmh_extended is RLWM Lab's own, and unpublished.")
    if n := len(checks := analysis.model_checks):
        sentences.append(
            f"Posterior predictive checks compared {listing(checks['statistic'].unique())} with "
            f"{predictive.N_RUNS} simulations, for {listing(checks['group'].unique())}, at a "
            f"Bonferroni-corrected level of {predictive.FALSE_ALARMS:.0%}; gaps under "
            f"{predictive.LEAST_GAP:g} passed. The model passed {checks['passed'].sum()} of {n}."
        )
    if analysis.population:
        sentences.append(
            "Individual estimates for further analysis (summary.csv) came from a short run that "
            "knew no terms and took each session as a separate person."
        )
    return sentences


def _variations(rows: list[Row]) -> str:
    models = listing(row["model"] for row in rows if row["variation"] == row.get("model"))
    others = [variation_words(row) for row in rows if row["variation"] != row.get("model")]
    return "; ".join([f"under {models}", *others] if models else others)


def _planned(analysis: Results) -> list[str]:
    on_parameters, on_measures = analysis.effects, analysis.measure_effects
    names = [*on_parameters.query("planned")["parameter"], *on_measures.query("planned")["measure"]]
    return list(dict.fromkeys(names))


def _checks(analysis: Results) -> list[str]:
    quality, table = analysis.included(analysis.quality), analysis.regressions
    answered = (quality["n_trials"] - quality["n_missed"]).sum()
    missed = percent(quality["n_missed"].sum() / quality["n_trials"].sum())
    sentences = [f"Missed trials ({missed}) were left out of curves, regressions and fits."]
    if analysis.has_rts:
        sentences.append(
            f"Response times (RTs) below {rules.FASTEST_RT_MS:.0f} ms or over "
            f"{rules.SLOWEST_RT_SDS} SD above the participant's mean "
            f"({percent(quality['n_rt_outliers'].sum() / answered)}) were left out of the "
            "model-free measures, curves and regressions of RT, but not out of the models' fits."
        )
    if analysis.replication["p"].notna().any():
        sentences.append(
            "Each published effect was estimated by least squares within each session, and "
            "t-tested across participants. Effects of set size and delay in learning used trials "
            "whose previous showing was right, holding earlier right and wrong answers constant."
        )
    pooled = table[(table["analysis"] == "pooled") & (table["term"] != "intercept")]
    outcomes = {"correct": "accuracy (logistic)", "log_rt": "log RT (linear)"}
    terms = {
        "set_size": "set size",
        "delay": "delay since the picture was last answered correctly",
        "previous_correct": "the number of previous correct answers to it",
        "block": "block number",
    }
    if len(pooled):
        sentences.append(
            f"To compare weights with Weydmann et al. (2023), we regressed "
            f"{listing(pooled['outcome'].map(outcomes).unique())}, over everyone's trials, on "
            f"z-scored {listing(pooled['term'].map(terms).unique())}, with and without trials "
            "whose Cook's distance exceeded 4/n."
        )
    if (table["p"].notna() & (table["analysis"] == "per_person")).any():
        sentences.append(
            "Following Collins & Frank (2018), we also regressed each participant's accuracy on "
            "set size, delay and previous correct answers (each as −1/x, z-scored) and their "
            f"pairwise products, with a normal prior of SD {PRIOR_SD} on each weight."
        )
    return sentences


def _models(analysis: Results) -> list[str]:
    software = f"All analyses used RLWM Lab {version('rlwm-lab')}"
    if analysis.comparison.empty:
        return [f"{software}."]
    settings = analysis.settings.fit
    by_source: dict[str, list[str]] = {}
    for name in analysis.models:
        by_source.setdefault(MODELS[name].source, []).append(name)
    names = "; ".join(f"{listing(models)} after {source}" for source, models in by_source.items())
    return [
        f"We fitted {counted(len(analysis.models), 'model')} ({names}) to each session by "
        "maximum likelihood.",
        f"Trials with an RT of at most {settings.min_rt_ms:g} ms were skipped."
        if settings.min_rt_ms is not None
        else "",
        "Models of the same data were compared by AIC, and by protected exceedance probability "
        "with −AIC/2 as the log evidence."
        if analysis.comparison["data"].duplicated().any()
        else "",
        "Each half of the blocks was also predicted from a brief population fit of the other half."
        if analysis.held_out
        else "",
        f"For validation, each session was simulated {N_RUNS} times on its own sequence, "
        "with its first choice for each picture copied.",
        f"{software} (seed {settings.seed}).",
    ]
