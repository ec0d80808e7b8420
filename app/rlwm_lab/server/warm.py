"""Importing this makes a process ready for jobs, so that no fit waits for a library to load."""

import gc
import importlib
import threading

from tqdm import tqdm

from rlwm import models
from rlwm.models import population

tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed process would leak
for _module in ("rlwm_lab.services.results.study_job", "rlwm.report.page"):
    importlib.import_module(_module)
models.warm_up()
population.warm_up()
gc.freeze()  # a collection would copy the memory that the processes share
