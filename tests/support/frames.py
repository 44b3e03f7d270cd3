"""Simulated frames whose dark nodules are the malignant ones."""

import cv2

from isthmus.models.simulation.ultrasound import simulate_thyroid_frame


def write_frames(folder, seeds, *, swapped=False, boxes=True):
    folder.mkdir()
    rows = ["file,label" + ",xmin,ymin,xmax,ymax" * boxes]
    for seed in seeds:
        label, look = ["benign", "malignant"][(seed + swapped) % 2], ["hyperechoic", "very_hypoechoic"][seed % 2]
        pixels, box = simulate_thyroid_frame(seed, echogenicity=look, size_px=150)
        cv2.imwrite(str(folder / f"{seed}.png"), pixels)
        rows.append(",".join(map(str, [f"{seed}.png", label, *box * boxes])))
    (folder / "labels.csv").write_text("\n".join(rows))
    (folder / "about.json").write_text('{"simulated": true}')
    return folder
