"""Published results, to set a study's own beside."""

# Weydmann et al. (2023), Results: 30 adults, without influential trials. Weight and its SE.
WEYDMANN_EFFECTS = {
    ("correct", "set_size"): (-0.421, 0.047),
    ("correct", "delay"): (-0.508, 0.028),
    ("correct", "previous_correct"): (2.262, 0.043),
    ("correct", "block"): (0.136, 0.035),
    ("log_rt", "set_size"): (0.139, 0.005),
    ("log_rt", "delay"): (0.046, 0.004),
    ("log_rt", "previous_correct"): (-0.139, 0.004),
    ("log_rt", "block"): (-0.032, 0.004),
}

# The same paper's regression on choices simulated from `rlwmi`.
WEYDMANN_SIMULATED = {"set_size": -0.790, "delay": -0.293, "previous_correct": 3.133}
WEYDMANN_SIMULATED_R_SQUARED = 0.49

# Its Table 1: mean and SD.
WEYDMANN_PARAMETERS = {
    "classic": {"learning_rate": (0.03, 0.008), "aic": (638.14, 128.00)},
    "wm": {
        "decay": (0.20, 0.058),
        "perseveration": (0.85, 0.069),
        "noise": (0.02, 0.043),
        "wm_reliance": (0.90, 0.074),
        "aic": (608.81, 137.46),
    },
    "rlwmi": {
        "learning_rate": (0.11, 0.168),
        "decay": (0.07, 0.034),
        "perseveration": (0.68, 0.256),
        "noise": (0.04, 0.039),
        "initial_bias": (0.01, 0.011),
        "wm_weight_3": (0.59, 0.265),
        "wm_weight_6": (0.18, 0.192),
        "aic": (592.03, 134.64),
    },
}

# Not in that paper: our `pooled` analysis of the 40 people of Collins & Frank (2018), whose data
# Anne Collins published at github.com/AnneCollins/WMH. A test recomputes these.
COLLINS_FRANK_EFFECTS = {
    ("correct", "set_size"): (-0.321, 0.018),
    ("correct", "delay"): (-0.094, 0.015),
    ("correct", "previous_correct"): (1.734, 0.031),
    ("correct", "block"): (0.104, 0.016),
    ("log_rt", "set_size"): (0.155, 0.002),
    ("log_rt", "delay"): (0.009, 0.002),
    ("log_rt", "previous_correct"): (-0.070, 0.002),
    ("log_rt", "block"): (-0.024, 0.002),
}
