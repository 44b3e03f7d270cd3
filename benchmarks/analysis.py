"""One frame through the whole analysis, against one pass of VGG-16 with batch norm in eager PyTorch.

Usage: python benchmarks/analysis.py FOLDER_OF_FRAMES
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torchvision.models import vgg16_bn

from isthmus.models.analysis import DEFAULT_PREVALENCE, analyse
from isthmus.models.bundle import shipped_bundles
from isthmus.models.inputs.intake import files_under, gather_sources
from isthmus.models.request import Request
from isthmus.models.runtime import load_model

ROUNDS, FRAMES_PER_ROUND, PASSES_PER_ROUND = 10, 30, 5


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def main(folder: Path) -> None:
    models = {bundle.manifest.task: load_model(bundle, device="cpu") for bundle in shipped_bundles()}
    peer, crop = vgg16_bn().eval().requires_grad_(False), torch.rand(1, 3, 224, 224)
    paths = sorted(folder.iterdir())[-ROUNDS * FRAMES_PER_ROUND :]

    def file_to_json(path: Path) -> str:
        (source,) = gather_sources(files_under([path]), folder)
        return analyse(source, models, Request()).at_prevalence(DEFAULT_PREVALENCE).model_dump_json()

    ours, theirs = [], []
    for turn in range(ROUNDS):  # In turns, so that a busy moment slows both.
        ours += [milliseconds(partial(file_to_json, path)) for path in paths[turn::ROUNDS]]
        theirs += [milliseconds(partial(peer, crop)) for _ in range(PASSES_PER_ROUND)]
    frame, vgg = statistics.median(ours), statistics.median(theirs)
    print(f"Whole analysis: {frame:.1f} ms (median of {len(ours)} frames)")
    print(f"VGG-16 pass:    {vgg:.1f} ms\nRatio:          {frame / vgg:.2f} (target: under 0.5)")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
