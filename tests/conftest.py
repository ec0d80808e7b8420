import os

import pytest
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright
from sqlalchemy import delete, func, select

from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.studies import Study
from tests.support.browser import launch_chromium
from tests.support.lab import Lab
from tests.support.postgres import Postgres, find_programs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
expect.set_options(timeout=30_000)
# Most tests never look at a population fit, which takes seconds for each study. Those of the
# default, under which it starts by itself, take this out of their server's environment.
os.environ["RLWM_POPULATION_ON_DEMAND"] = "true"

# These mostly wait, so they run beside the others instead of after them.
LONGEST = ("test_main_job.py", "test_soak.py", "test_jobs.py", "test_results.py", "test_wheel.py")
LONGEST += ("test_upgrade.py", "test_who_counts.py", "test_any_order.py")
NOT_QUICK = {"browser", "postgres", "new_lab", "product", "frontend", "migrations"}
SHARED_LABS = []


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests that `is_quick` allows")


def is_quick(item):
    """By its fixtures, its database and its folder, unless it is marked as slow."""
    parameters = (getattr(item, "callspec", None) and item.callspec.params) or {}
    needs = {*item.fixturenames, parameters.get("lab"), parameters.get("database_url")}
    needs.add(item.nodeid.split("/")[1])
    return not (needs & NOT_QUICK or item.get_closest_marker("slow"))


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)
    items.sort(key=lambda item: item.path.name not in LONGEST)


@pytest.fixture(scope="session")
def postgres():
    if not find_programs():
        assert not os.environ.get("CI"), "CI must run the PostgreSQL tests"
        pytest.skip("PostgreSQL is not installed")
    server = Postgres()
    yield server
    server.remove()


def shared_lab(tmp_path_factory, database_url):
    lab = Lab(tmp_path_factory.mktemp("lab") / "data", database_url).start()
    SHARED_LABS.append(lab)
    yield lab
    SHARED_LABS.remove(lab)
    lab.close()


@pytest.fixture(autouse=True)
def no_work_left_behind():
    """A shared server would go on fitting and analysing the studies of tests that have ended."""
    newest = {}
    for lab in SHARED_LABS:
        with lab.database.read() as db:
            newest[lab] = db.scalar(select(func.max(Study.id)))
    yield
    for lab in SHARED_LABS:
        with lab.database.read() as db:
            left = db.scalars(select(Job.id).where(Job.study_id > (newest.get(lab) or 0))).all()
        for job_id in left:  # one at a time, which cannot deadlock with the worker
            with lab.database.write() as db:
                db.execute(delete(Job).filter_by(id=job_id))


@pytest.fixture(scope="session")
def sqlite_lab(tmp_path_factory):
    yield from shared_lab(tmp_path_factory, None)


@pytest.fixture(scope="session")
def idle_lab(tmp_path_factory):
    """A running server on SQLite without a worker, for tests that need no fit."""
    lab = Lab(tmp_path_factory.mktemp("idle") / "data", worker=False).start()
    yield lab
    lab.close()


@pytest.fixture(scope="session")
def postgres_lab(tmp_path_factory, postgres):
    yield from shared_lab(tmp_path_factory, postgres.new_database())


@pytest.fixture(params=["sqlite", "postgres"])
def lab(request):
    """A running server with its worker, on each database. Tests share it: make your own study."""
    return request.getfixturevalue(f"{request.param}_lab")


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """An empty database of each kind, as `RLWM_DATABASE_URL` would name it."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return None


@pytest.fixture
def new_lab(tmp_path):
    """Makes installations that are this test's alone. Call `.start()` to serve one."""
    made = []

    def make(database_url=None, data=None, **options):
        made.append(Lab(data or tmp_path / f"data{len(made)}", database_url, **options))
        return made[-1]

    yield make
    for lab in made:
        lab.close()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def new_page(browser):
    """Opens pages, each in a browser context of its own. An uncaught error fails the test."""
    contexts, errors = [], []

    def open_page(**options):
        options.setdefault("viewport", {"width": 1280, "height": 720})
        contexts.append(browser.new_context(**options))
        contexts[-1].on("weberror", lambda event: errors.append(event.error))
        return contexts[-1].new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
