import logging

import pytest
from pydantic import TypeAdapter, ValidationError
from sqlalchemy.exc import IntegrityError, OperationalError

from rlwm_lab.logs import BriefOutages, Discreet, log_outage
from rlwm_lab.tables.accounts import Staff
from tests.support.staff import new_staff


def logged(message="failed", error=None):
    details = error and (error.type, error.value, None)
    return Discreet().format(logging.makeLogRecord({"msg": message, "exc_info": details}))


def test_a_database_error_is_logged_without_its_row(postgres_lab):
    taken = new_staff(postgres_lab).username
    with pytest.raises(IntegrityError) as error, postgres_lab.database.write() as db:
        db.add(Staff(username=taken, name="", kind="pi"))
    assert taken in str(error.value)
    assert taken not in logged(error=error)
    assert "uq_staff_username" in logged(error=error)


def test_a_validation_error_is_logged_without_its_input():
    with pytest.raises(ValidationError) as error:
        TypeAdapter(int).validate_python("Rumpelstiltskin")
    assert "Rumpelstiltskin" not in logged(error=error)


def test_a_link_is_logged_without_its_token():
    assert logged("GET /lab/p/PqK3-x_9aB7cD1eF5gH2iJ8k/socket") == "GET /lab/p/…/socket"


def test_an_outage_is_one_line_in_one_wording_whoever_meets_it(caplog):
    def meet(*loggers):
        caplog.clear()
        caplog.handler.addFilter(brief := BriefOutages())
        for log in loggers:
            try:
                raise OperationalError("SELECT 1", {}, OSError("refused\nat length"))
            except OperationalError as error:
                log(error)
        caplog.handler.removeFilter(brief)
        return caplog.messages

    said = ["The database is not answering: refused"]
    assert meet(log_outage, logging.exception) == meet(logging.exception, log_outage) == said
