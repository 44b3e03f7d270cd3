"""All the results that an input has had."""

from datetime import datetime

from pydantic import BaseModel, Field, computed_field
from sqlalchemy import select

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import files_url, require_case, require_input
from isthmus.app.cases.tables import StoredResult
from isthmus.app.jobs.tables import Job
from isthmus.app.own_reads.hiding import hides_opinions
from isthmus.app.registry.prevalence import read_prevalence
from isthmus.app.site import Site
from isthmus.models.analysis import AnyResult, parse_result


class RunView(BaseModel):
    result_id: int
    created_at: datetime
    files_url: str = Field(description="Append the name of a picture in the result to fetch it")
    opinions_hidden: bool
    whole: AnyResult = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def result(self) -> AnyResult:
        """At the site's prevalence."""
        return self.whole.without_opinions() if self.opinions_hidden else self.whole


def list_runs(site: Site, caller: Caller, case_id: str, input_id: int) -> list[RunView]:
    """Oldest first."""
    with site.database.read() as session:
        require_case(session, caller, case_id)
        require_input(session, case_id, input_id)
        hidden, prevalence = hides_opinions(session, caller, case_id), read_prevalence(session)
        return [
            RunView(
                result_id=row.job_id,
                created_at=row.created_at,
                files_url=files_url(case_id, row.job_id),
                opinions_hidden=hidden,
                whole=parse_result(row.content).at_prevalence(prevalence),
            )
            for row in session.scalars(select(StoredResult).join(Job).where(Job.input_id == input_id).order_by(Job.id))
        ]
