"""The arrays that every model's compiled code reads and fills."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlwm.models.parameters import EXTENSIONS, RT_PARAMETERS

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]
Trials = NDArray[np.int32]

MAX_STIMULI = 16
MAX_ACTIONS = 4

# Columns of the trial array, in which everything counts from 0. CELL indexes the pairs of a set
# size and a condition. GAP is the number of trials since the stimulus was last seen (0 if never).
# An ACTION of DRAW is chosen by the model. A block's test trials follow its learning trials, as
# if each came straight after the last of them.
STARTS_BLOCK, CELL, STIMULUS, ACTION, REWARD, RIGHT_ACTION, GAP = range(7)
IS_TEST, SET_SIZE, N_ACTIONS, BLOCK = range(7, 11)
DRAW = -1
# Columns of the array of times. The first two are NaN on a trial without an RT.
RT_MS, LOG_RT, LOG_SET_SIZE = range(3)

# Inputs are (cells, inputs, lanes). Every model's begin with the shared ones.
SHARED_INPUTS = (*RT_PARAMETERS, "test_beta", "capacity")
RT_INTERCEPT, RT_SET_SIZE, RT_UNCERTAINTY, RT_REPEAT, RT_SCALE, TEST_BETA, CAPACITY = range(7)
INPUTS = (
    *SHARED_INPUTS,
    *("learning_rate", "negative_learning_rate", "wm_learning_rate", "wm_negative_learning_rate"),
    *("rl_decay", "wm_decay", "perseveration", "noise", "weight", "initial_bias", "stickiness"),
    *("beta", "drift_scale", "start_range", "threshold"),
    *EXTENSIONS,
)
RATE, BAD_RATE, WM_RATE, WM_BAD_RATE, RL_DECAY, WM_DECAY, PERSEVERATION, NOISE = range(7, 15)
WEIGHT, BIAS, STICKINESS, BETA, DRIFT_SCALE, START_RANGE, THRESHOLD = range(15, 22)
SWAP_SHARE, WM_FOCUS, KEY_SPILLOVER, GUESS_REPETITION, ERROR_CARRYOVER = range(22, 27)

# Rows of the random numbers of one simulation, (rows, trials). CHOICE is uniform and becomes the
# key. The next two are the feedback for each outcome. TIME is Student's t and becomes the RT.
# Accumulators have a row of uniform STARTS and one of normal DRIFTS for each key.
CHOICE, IF_WRONG, IF_RIGHT, TIME, STARTS = range(5)
DRIFTS = STARTS + MAX_ACTIONS

LATENTS = (
    *("q", "w", "delta", "wm_weight", "choice_probability", "rl_probability", "wm_probability"),
    *(f"{held}_{key + 1}" for held in "qw" for key in range(MAX_ACTIONS)),
)
ALL_Q, ALL_W = LATENTS.index("q_1"), LATENTS.index("w_1")
NO_DRAWS, NO_LATENTS = np.empty((0, 0)), np.empty((0, len(LATENTS)))


class Mechanisms(NamedTuple):
    coupled: bool
    habit: bool
    dynamic_weight: bool
    wm_perseverates: bool
    races: bool
    extended: bool
    rt: bool
    address: int  # of a lab's own compiled loop, or 0 for the recurrence
    recurrence: int  # the address of that, which is compiled once and not into each caller
