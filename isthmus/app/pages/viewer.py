"""What the ultrasound viewer on a case's page is given."""

from dataclasses import dataclass
from typing import Any

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.views import CaseView, InputView
from isthmus.app.jobs.tables import UNFINISHED
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.app.viewer.runs import RunView, list_runs
from isthmus.models.inputs.source import ULTRASOUND
from isthmus.models.results import Nodule, PaneScale, UltrasoundResult


@dataclass(frozen=True, kw_only=True)
class Viewing:
    case: CaseView
    input: InputView
    runs: list[RunView]  # Those with a picture, oldest first.
    run: RunView
    result: UltrasoundResult
    earlier: bool  # The reader asked for a result that is current no more.

    @property
    def pending(self) -> bool:
        """The last picture stays up while its successor is made."""
        return not self.earlier and self.input.status in UNFINISHED

    @property
    def editable(self) -> bool:
        return not self.earlier and self.case.state != "signed"

    @property
    def scale_in_words(self) -> str:
        def words(scale: PaneScale | None) -> str:
            sides = dict.fromkeys(f"{mm:.3g}" for mm in scale.mm_per_pixel) if scale else ["unknown"]
            return " × ".join(sides)

        scales = max((frame.scales for frame in self.result.judged_frames), key=any)
        if not any(scales):
            return "Pixel size unknown"
        whose = ", set by a physician" if self.result.scale_by_physician else ""
        return f"{' and '.join(dict.fromkeys(map(words, scales)))} mm per pixel{whose}"

    def setup(self, first_frame: int, chosen: Nodule | None) -> dict[str, Any]:
        """For static/js/ultrasound/viewer.js. It holds no opinion."""
        result = self.result
        findings = [
            each.model_dump(include={"frame", "box", "outline", "drawn"})
            | {"letter": len(result.nodules) > 1 and result.letter_of(each), "aside": chosen not in (None, each)}
            for each in result.nodules
        ]
        scales = [scale for frame in result.judged_frames for scale in frame.scales]
        return {
            "input": self.input.id,
            "url": self.run.files_url.removesuffix("/files/"),
            "count": result.frames,
            "first": first_frame,
            "aspect": result.pixel_aspect,
            "frames": [each.model_dump(exclude={"picture"}) for each in result.judged_frames],
            "findings": findings + [e.model_dump() | {"drawn": True, "unjudged": True} for e in result.unjudged_boxes],
            "refused": result.status != "ok",
            "pending": self.pending,
            "editable": self.editable,
            "takesBoxes": self.editable and result.status == "ok",
            "takesScale": self.editable and any(not scale or scale.by_physician for scale in scales),
        }


def viewing(site: Site, caller: Caller, case: CaseView, shown: InputView, result_id: int | None) -> Viewing | None:
    """None for an input that has no ultrasound picture to show."""
    runs = list_runs(site, caller, case.id, shown.id) if shown.kind == ULTRASOUND else []
    runs = [each for each in runs if each.whole.status != "unreadable"]
    wanted = result_id or shown.result_id
    run = next((each for each in reversed(runs) if wanted in (None, each.result_id)), None)
    if result_id and not run:
        raise Problem(404, "The file has no such result.")
    if not (run and isinstance(run.whole, UltrasoundResult)):
        return None
    earlier = result_id not in (None, shown.result_id)
    return Viewing(case=case, input=shown, runs=runs, run=run, result=run.whole, earlier=earlier)
