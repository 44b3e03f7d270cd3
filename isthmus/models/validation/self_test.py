"""Whether a bundle runs on this machine, tried on simulated input. It says nothing of how good the model is."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import JsonValue

from isthmus.models.analysis import analyse
from isthmus.models.bundle import Bundle, BundleError
from isthmus.models.inputs.intake import gather_sources
from isthmus.models.inputs.labs.json_entry import read_json
from isthmus.models.inputs.labs.values import LABS
from isthmus.models.inputs.source import MRI, SLIDE, ULTRASOUND, NamedFile, Source
from isthmus.models.request import Request
from isthmus.models.runtime import Model, OnnxNetwork, load_model
from isthmus.models.simulation.labs import simulate_labs
from isthmus.models.simulation.mri import write_mri_exam
from isthmus.models.simulation.slides import simulate_field
from isthmus.models.simulation.ultrasound import sample_picture
from isthmus.models.tasks.catalogue import TASKS
from isthmus.models.validation.contents import check_contents

_WRITERS: Mapping[str, Callable[[Path], object]] = {
    ULTRASOUND: lambda folder: (folder / "frame.png").write_bytes(sample_picture()),
    SLIDE: lambda folder: Image.fromarray(simulate_field(0, papillary_share=0.5)).save(folder / "field.png"),
    MRI: lambda folder: write_mri_exam(folder, 0, malignant=True),
}
_FUSED_FINDINGS = {"tg": "180 ng/mL", "tgab": "300 IU/mL", "tirads": "5", "left_node_mm": "14"}


def _simulated_source(kind: str, folder: Path) -> Source:
    if kind == LABS:
        return Source(name=kind, kind=kind, files=())
    folder.mkdir(exist_ok=True)
    _WRITERS[kind](folder)
    return gather_sources([NamedFile(name=path.name, path=path) for path in sorted(folder.iterdir())], folder)[0]


def _run_networks(model: Model) -> None:
    """Each by itself, since a model may rightly refuse the simulated case before it gets to a network."""
    folder, rng = model.bundle.folder, np.random.default_rng(0)
    for name, network in model.networks.items():
        shapes = OnnxNetwork(folder / f"{name}.onnx", folder / f"{name}.safetensors", threads=1).input_shapes
        outputs = network(*(rng.random((1, *shape), np.float32) for shape in shapes))
        if not all(np.isfinite(each).all() for each in outputs):
            raise BundleError(f"its network {name} gives values that are no numbers")


def self_test(bundle: Bundle, beside: Mapping[str, Model], scratch: Path, threads: int | None = None) -> None:
    """`beside` has the models, by task, that an input of its kind cannot be analysed without."""
    task = TASKS[check_contents(bundle).manifest.task]
    source = _simulated_source(task.kind, scratch / "input")
    options: dict[str, JsonValue] = {"sample": True, "tasks": [task.name]}
    labs = read_json(json.dumps(simulate_labs(0, malignant=True) | _FUSED_FINDINGS).encode())
    try:
        model = load_model(bundle, threads=threads)
        _run_networks(model)
        request = Request(options=options, labs=labs, derived_folder=scratch)
        if (result := analyse(source, {**beside, task.name: model}, request)).status == "unreadable":
            raise BundleError(result.reason)
    except Exception as error:
        # Whatever it is, a clinical case would meet it too. The input is simulated, so the text is safe to show.
        cause = str(error) if isinstance(error, BundleError) else f"{type(error).__name__}: {error}"
        raise BundleError(f"{bundle.manifest.version} failed its self-test: {cause[:300]}") from error
