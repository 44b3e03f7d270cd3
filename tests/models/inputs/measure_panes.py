"""Prints the figures of docs/inputs.md: python -m tests.models.inputs.measure_panes DATA_FOLDER"""

import sys
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from isthmus.models.geometry import Box
from isthmus.models.inputs.ultrasound.panes import find_scans
from isthmus.models.inputs.ultrasound.reader import read_ultrasound
from tests.models.inputs.samples import SCREEN_X, SCREEN_Y, on_screen, through_jpeg


def count_panes(paths):
    started = time.process_time()
    frames = (read_ultrasound(path).frames[0] for path in paths)
    counts = Counter((len(frame.panes), frame.colour_doppler or frame.coloured_scene) for frame in frames)
    print(f"  frames by (panes, refused for colour): {dict(counts)}")
    print(f"  {(time.process_time() - started) / len(paths) * 1000:.1f} ms a frame")


def overlap_on_screen(path, **screen):
    grey = read_ultrasound(path).frames[0].grey
    alone = Box(*np.add(find_scans(grey)[0], (SCREEN_X, SCREEN_Y) * 2))
    found = find_scans(through_jpeg(on_screen(grey, **screen)))
    return alone.iou(found[0]) if len(found) == 1 else 0


if __name__ == "__main__":
    cv2.setNumThreads(1)
    data = Path(sys.argv[1])
    for folder in ("tn5000/images", "tn3k/images", "ddti"):
        print(folder)
        count_panes(sorted((data / folder).glob("*.jpg")))
    some = sorted((data / "tn5000/images").glob("*.jpg"))[::10]
    for screen in ({}, {"background": 255}, {"background": 45, "chrome": True}):
        overlaps = np.array([overlap_on_screen(path, **screen) for path in some])
        print(f"on a screen {screen}: median IoU {np.median(overlaps):.2f}, {np.mean(overlaps > 0.9):.0%} > 0.9")
