"""The usual names of each column in labs' files. Letter case and punctuation do not count."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from rlwm.errors import InputError
from rlwm.reading._spreadsheets import plain


class Usual(NamedTuple):
    meaning: str
    names: str
    fallbacks: str = ""
    """Names that often mean something else, and count only when none of `names` is there."""
    endings: str = ""
    """Any name with one of these after it is a fallback too."""


USUAL = {
    "participant": Usual(
        "who answered",
        "participant_id participant_nr participant_number participant_code subject subject_id "
        "subject_nr subject_number subject_code subj subj_id subj_idx subj_num subno sub sub_id "
        "sub_num caseid ppt vp participant_public_id",
        "id sid pid ppid sona_id prolific_pid prolific_id worker_id user_id run_id "
        "participant_private_id",
    ),
    "person": Usual("whose visit it is, if each visit has its own participant", "person_id"),
    "visit": Usual(
        "which of a person's sessions",
        "session session_nr session_number sess visit_nr visit_number timepoint",
    ),
    "group": Usual("the participant's group", "group_name subject_group"),
    "phase": Usual(
        "practice, learning or test",
        "phase_type phase_name task_phase exp_phase",
        "trial_mode stage exp_stage block_type task section part trial_type condition",
    ),
    "practice": Usual("whether a trial is practice", "is_practice practise"),
    "block": Usual(
        "the block",
        "block_id block_nr block_no block_num block_number block_n block_index block_idx blk "
        "stimBlockSeq",
        "learning_block block_label split_by blocks.thisN",
    ),
    "trial": Usual(
        "the order of trials",
        "trial_in_block block_trial trial_block trial_nr trial_no trial_num trial_number trial_n "
        "trial_iter",
        "trial_id trial_idx trial_index trials time timeseq count_trial_sequence trials.thisN",
    ),
    "set_size": Usual(
        "the number of stimuli in the block",
        "ns n_stim n_stims n_stimuli num_stim num_stims num_stimuli set_sz",
        "ss load",
    ),
    "picture_set": Usual(
        "the set that a picture is from",
        "set set_id stim_set stimulus_set image_set folder folderseq img_folder category",
    ),
    "stimulus": Usual(
        "the picture shown",
        "stim stim_id stimulus_id stim_num stim_idx stimulus_index stimseq seq stimulus_pair "
        "stimuli stimNumSeq",
        "state image image_id img img_num image_file image_name stim_file stim_name picture pic "
        "item cue",
        "nr no num number id index name label file filename path",
    ),
    "correct_action": Usual(
        "the right key",
        "correct_response correct_resp correct_key correct_answer correct_choice key_answer "
        "corAseq actionseq cor_a cor_act cor_action corr_action corr_resp corr_ans corr_key "
        "stimCorA",
    ),
    "action": Usual(
        "the key pressed",
        "response resp choice key_press key_pressed key_response response_key chosen_action "
        "key_resp.keys",
        "code key answer act button button_pressed",
    ),
    "correct": Usual(
        "whether the key was right",
        "cor corr is_correct key_resp.corr",
        "accuracy acc",
    ),
    "reward": Usual("the feedback", "rew", "feedback outcome fb"),
    "points": Usual("the points of one answer", "pts trial_points points_won points_earned payoff"),
    "condition": Usual(
        "the block's or the visit's condition",
        "cond block_condition block_cond",
        "expe_condition condition(HC=0,SZ=1)",
    ),
    "rt_ms": Usual(
        "the response time",
        "rt response_time reaction_time resp_time key_resp.rt rt_s rt_sec rt_seconds "
        "response_time_ms reaction_time_ms response_time_s reaction_time_s",
        "latency",
        "ms msec milliseconds sec secs seconds",
    ),
    "n_actions": Usual("the number of keys", "n_keys num_actions"),
}


def _tiers(role: str, usual: Usual) -> list[list[str]]:
    tiers = [list(map(plain, tier.split())) for tier in (role, usual.names, usual.fallbacks)]
    longer = [name + ending for name in chain(*tiers) for ending in usual.endings.split()]
    tiers[2] += [name for name in dict.fromkeys(longer) if name not in {*chain(*tiers)}]
    return tiers


_TIERS = {role: _tiers(role, usual) for role, usual in USUAL.items()}
_PHASE_WORDS = {
    "practice": r"prac|tutorial|demo|warm.?up|example|instruction",
    "test": r"(?<![a-z])(post)?test|recall|retention|transfer",
    "learning": r"learn|train|main|acquisition|^(exp|experiment|experimental|task|rlwm|real)$",
}


def phase_named(label: str) -> str | None:
    return next((phase for phase, words in _PHASE_WORDS.items() if re.search(words, label)), None)


@lru_cache(maxsize=1024)
def _usual_spelling(name: str) -> str:
    """PsychoPy numbers its keyboards, as in key_resp_2.keys."""
    return re.sub(r"^keyresp\d+", "keyresp", plain(name))


# As PsychoPy and E-Prime end the names of the columns of a keyboard or a display.
_OF_KEYBOARD = {
    "action": (".keys", ".resp"),
    "correct": (".corr", ".acc"),
    "correct_action": (".cresp",),
    "rt_ms": (".rt",),
}
_EXACT = {name for tiers in _TIERS.values() for tier in tiers for name in tier}


def keyboard_of(name: str) -> str | None:
    """The name, which the lab chooses, that stands before an ending such as .keys or .RESP."""
    keyboard, _, field = name.casefold().rpartition(".")
    return keyboard if keyboard and f".{field}" in chain(*_OF_KEYBOARD.values()) else None


@lru_cache(maxsize=1024)
def plural_of(name: str) -> str | None:
    """The role of which a heading is a name in the plural, and nothing else."""
    if (name := plain(name)) in _EXACT or not name.endswith("s"):
        return None
    singulars = {name[:-1], name.removesuffix("es"), re.sub("ies$", "y", name)}
    role = next((role for role, tiers in _TIERS.items() if singulars & {*chain(*tiers)}), None)
    return None if role == "picture_set" else role  # "sets" and "categories" are mostly counts


def column_pairs(pairs: Iterable[str]) -> dict[str, str]:
    """`Options.columns` from texts of the form OURS=THEIRS."""
    columns: dict[str, str] = {}
    for pair in pairs:
        ours, equals, theirs = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f'--column "{pair}" must be OURS=THEIRS, such as action=key_pressed.')
        if columns.setdefault(ours, theirs) != theirs:
            raise InputError(f"--column {ours} is given twice.")
    return columns


class Names:
    """The usual names, overruled by the user's. A role given an empty name has no column."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self.given = {}
        for ours, theirs in given.items():
            role = next(
                (r for r in USUAL if plain(ours) in (plain(r), r.removesuffix("_ms"))), None
            )
            if role is None:
                raise InputError(
                    f"--column {ours}={theirs}: the name before = must be one of "
                    f"{', '.join(USUAL)}."
                )
            self.given[role] = theirs.strip()
        self._known = _EXACT | {plain(theirs) for theirs in self.given.values() if plain(theirs)}

    def is_known(self, name: str) -> bool:
        is_exact = not self._known.isdisjoint([plain(name), _usual_spelling(name)])
        return is_exact or bool(plural_of(name) or keyboard_of(name))

    def is_label(self, name: str) -> bool:
        return self.fits(name, "person") or self.fits(name, "participant")

    def fits(self, name: str, role: str) -> bool:
        return any(self.tiers([name], role))

    def best(self, header: list[str], role: str) -> list[str]:
        return [header[index] for index in next(filter(None, self.tiers(header, role)), [])]

    def tiers(self, header: list[str], role: str) -> list[list[int]]:
        """The columns that could play a role: those with our name, a usual name, or a fallback."""
        if role in self.given:
            names = [plain(name) for name in header]
            theirs = self.given[role]
            exact = [index for index, name in enumerate(header) if name == theirs]
            loose = [index for index, name in enumerate(names) if name and name == plain(theirs)]
            return [(exact or loose) if theirs else [], [], []]
        taken = {i for other in self.given for i in self.tiers(header, other)[0]}
        names = [_usual_spelling(name) for name in header]
        free = [(index, name) for index, name in enumerate(names) if index not in taken]
        own, usual, vague = (
            [index for usual in tier if usual in names for index, name in free if name == usual]
            for tier in _TIERS[role]
        )
        rest = [(index, header[index]) for index, name in free if name not in _EXACT]
        if endings := _OF_KEYBOARD.get(role):
            vague += [index for index, name in rest if name.casefold().endswith(endings)]
        if not (own or usual or vague):
            vague = [index for index, name in rest if plural_of(name) == role]
        if role == "set_size" and not (own or usual or vague):
            # Beside the block's number, `blocks` is what Collins's task calls the set sizes.
            numbering = self.best(header, "block")
            vague = [i for i, name in rest if plain(name) == "blocks" and name not in numbering]
        return [own, usual, vague]
