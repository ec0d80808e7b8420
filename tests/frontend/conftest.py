import pytest

from tests.frontend.task.computer import Computer
from tests.frontend.task.network import Wifi
from tests.frontend.task.visit import Visit


@pytest.fixture
def wifi(idle_lab):
    line = Wifi(idle_lab.port)
    yield line
    line.close()


@pytest.fixture
def visit(idle_lab, wifi, new_page):
    """Makes a study with one session, and opens its link through `wifi`."""

    def make(*design, page=None, **procedure):
        return Visit(idle_lab, wifi.url, *design, **procedure).open(page or new_page())

    return make


@pytest.fixture
def computer(browser, tmp_path):
    machine = Computer(browser.browser_type, tmp_path / "profile").start()
    yield machine
    machine.kill()
