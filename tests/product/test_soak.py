from concurrent.futures import ThreadPoolExecutor

from tests.support.soak import soak


def test_no_fault_loses_or_doubles_a_trial_or_a_fit(database_url):
    # Playwright may have an event loop running on the main thread.
    with ThreadPoolExecutor(1) as thread:
        faults, found = thread.submit(soak, bool(database_url), n_faults=1, seed=7).result()
    assert len(faults) >= 6
    assert found.pop("sessions") >= 8
    assert found.pop("trials") >= 800
    assert not any(found.values()), found
