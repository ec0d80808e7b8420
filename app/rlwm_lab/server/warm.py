"""Importing this makes a process ready for jobs, so that no fit waits for a library to load."""

import gc
import importlib
import subprocess
import sys
import threading

from tqdm import tqdm

from rlwm import models
from rlwm.models import population
from rlwm.models.fitting import is_first_run

_COMPILE = "import rlwm.models.population as p, rlwm.models as m; m.warm_up(); p.warm_up()"

tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed process would leak
if is_first_run():
    # The compiler would leave 200 MB in this process for as long as the server runs.
    subprocess.run([sys.executable, "-c", _COMPILE], check=False)
for _module in ("rlwm_lab.services.results.study_job", "rlwm.report.page"):
    importlib.import_module(_module)
models.warm_up()
population.warm_up()
gc.freeze()  # a collection would copy the memory that the processes share
