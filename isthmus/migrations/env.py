"""Run by `schema.upgrade`, inside the transaction that it was given."""

from alembic import context

from isthmus.app.database import Base

# The metadata lends its naming convention to the constraints that migrations create.
context.configure(connection=context.config.attributes["connection"], target_metadata=Base.metadata)
context.run_migrations()
