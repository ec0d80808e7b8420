"""The published designs, each as the fields in which it differs from the default."""

from typing import Any

DEFAULT_PRESET = "weydmann2023"


def _blocks(counts: dict[int, int]) -> list[int]:
    return [set_size for set_size, n_blocks in counts.items() for _ in range(n_blocks)]


_COLLINS_2018: dict[str, Any] = {
    "presentations": 13,
    "keys": ("c", "v", "b"),
    "deadline_ms": 1500,
    "feedback_ms": 500,
    "practice_trials": 50,
    "practice_set_size": 2,
    "practice_min_trials": 16,
}
_COLLINS_FRANK_2018 = _COLLINS_2018 | {
    "set_sizes": _blocks({1: 3, 2: 6, 3: 4, 4: 3, 5: 3, 6: 3}),
    "block_order": "shuffle_all",
    "presentations": 9,
    "max_presentations": 15,
    "keys": ("j", "k", "l"),
    "fixation_ms": (500, 800),
    "deadline_ms": 1400,
    "feedback_delay_ms": (100, 600),
    "feedback_ms": (400, 800),
    "feedback_tones": True,
    "test_passes": 0,
}
_COLLINS_FRANK_2012 = _COLLINS_FRANK_2018 | {
    "set_sizes": _blocks({2: 6, 3: 3, 4: 3, 5: 3, 6: 3}),
    "deadline_ms": 1500,
    "feedback_tones": False,
}
_OF_FIXED_LENGTH = _COLLINS_FRANK_2012 | {"presentations": 13, "max_presentations": None}

CHANGES: dict[str, dict[str, Any]] = {
    DEFAULT_PRESET: {},
    "collins2018": _COLLINS_2018,
    "collins_frank2018": _COLLINS_FRANK_2018,
    "collins_frank2012": _COLLINS_FRANK_2012,
    "collins2014": _COLLINS_FRANK_2012
    | {"set_sizes": _blocks({2: 4, 3: 2, 4: 2, 5: 3, 6: 2}), "deadline_ms": 3500},
    "master2020": _OF_FIXED_LENGTH
    | {"set_sizes": _blocks({2: 2, 3: 3, 4: 2, 5: 3}), "deadline_ms": 7000, "for_children": True},
    "mcdougle2021": _OF_FIXED_LENGTH
    | {
        "set_sizes": _blocks({3: 8, 6: 6}),
        "presentations": 15,
        "conditions": [
            {"name": "reliable", "good_if_right": 0.92, "good_if_wrong": 0.08},
            {"name": "unreliable", "good_if_right": 0.77, "good_if_wrong": 0.23},
        ],
    },
    "gain_loss": _OF_FIXED_LENGTH
    | {"conditions": [{"name": "gain", "points": (1, 0)}, {"name": "loss", "points": (0, -1)}]},
    "short": {
        "set_sizes": (3, 6, 3),
        "presentations": 5,
        "practice_trials": 6,
        "go_no_go_trials": 20,
        "test_passes": 1,
    },
}
