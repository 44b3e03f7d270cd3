"""`analyze` on what is no ultrasound."""

import json

import numpy as np
from typer.testing import CliRunner

from isthmus.cli.main import app
from isthmus.models.simulation.slides import simulate_field
from tests.models.inputs.samples import encoded
from tests.support.labs import SUSPICIOUS
from tests.support.mri import T2_TAGS, mr_series

EMPTY = {"frames": None, "mm_per_pixel": None, "p_malignant": None, "zone": None, "model": None, "nodules": []}


def test_each_gets_one_line_that_cannot_pass_for_a_scan_without_a_nodule(tmp_path):
    contents = {
        "field.png": encoded(simulate_field(0, papillary_share=1)),
        "few.json": b'{"age": 40}',
        "enough.json": json.dumps(SUSPICIOUS).encode(),
        "letter.pdf": b"%PDF-1.7",
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    mr_series(tmp_path / "t2", np.ones((3, 4, 4)), **T2_TAGS)

    done = CliRunner().invoke(app, ["analyze", "--json", *(str(tmp_path / name) for name in [*contents, "t2"])])

    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["kind"], line["status"], bool(line["reason"]), len(line["opinions"])) for line in lines] == [
        ("slide", "refused", True, 0),
        ("labs", "refused", True, 0),
        ("labs", "ok", False, 1),
        (None, "unreadable", True, 0),
        ("mri", "refused", True, 0),
    ]
    assert [{key: line[key] for key in EMPTY} for line in lines] == [EMPTY] * 5
