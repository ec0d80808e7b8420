"""Alembic's entry point. `rlwm_lab.store.migrate` supplies the connection."""

from alembic import context

from rlwm_lab.store.migrate import COMPARISON
from rlwm_lab.tables import Table

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Table.metadata,
    render_as_batch=True,
    **COMPARISON,
)
context.run_migrations()
