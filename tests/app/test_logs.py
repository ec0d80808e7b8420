import logging

import pytest
from pydantic import TypeAdapter, ValidationError
from sqlalchemy.exc import IntegrityError

from rlwm_lab.logs import Discreet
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
