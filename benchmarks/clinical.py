"""What the clinical forest does with inputs withheld, on the folds of its own cross-validation.

python -m benchmarks.clinical XI2022_CSV
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_auc_score

from isthmus.models.forest import FOREST, Forest
from isthmus.models.inputs.labs.catalogue import TESTS
from isthmus.models.tasks.clinical.features import FEATURES, encode
from isthmus.models.tasks.clinical.opinion import Inputs
from isthmus.models.training.catalogue import RECIPES
from isthmus.models.training.dataset import read_dataset
from isthmus.models.training.recipes.clinical.recipe import POSITIVE, train
from isthmus.models.training.run import Run
from isthmus.models.training.splits import assign_folds
from scripts.build_clinical_model import write_dataset

ALL, BLOOD = set(FEATURES), {"age_years", "sex", *TESTS}
GIVEN = {
    "All that the table has": ALL,
    "No lab values": ALL - set(TESTS),
    "No lab values, no blood flow": ALL - {*TESTS, "blood_flow"},
    "No calcification": ALL - {"calcification"},
    "Size, calcification, blood flow": {"size_mm", "calcification", "blood_flow"},
    "Age, sex, lab values, size": BLOOD | {"size_mm"},
    "Age, sex, lab values": BLOOD,
}


def main(table: Path) -> None:
    with TemporaryDirectory() as scratch:
        write_dataset(table, Path(scratch))
        dataset = read_dataset(Path(scratch))
    cases = [replace(case, split="train") for case in dataset.cases]
    folds = list(zip(cases, assign_folds(cases, int(RECIPES["clinical"].folds)), strict=True))
    scored = defaultdict(list)
    for fold in {fold for _, fold in folds}:
        rest = tuple(case for case, own in folds if own != fold)
        draft = train(replace(dataset, cases=rest), Run(checkpoints=Path()))
        forest, inputs = Forest.from_bytes(draft.files[FOREST]), Inputs.model_validate(draft.preprocessing)
        weights, positive = np.array(list(inputs.weights.values())), draft.classes.index(POSITIVE)
        for case in (case for case, own in folds if own == fold):
            full = encode(case.labs(), list(inputs.weights))
            for name, given in GIVEN.items():
                row = np.where([feature in given for feature in inputs.weights], full, np.nan)
                answered = weights[np.isfinite(row)].sum() >= inputs.least_weight
                scored[name].append((case.label == POSITIVE, forest.probabilities(row)[positive], answered))
    print("| Inputs given | AUC | Brier score | Gets a number |\n| --- | --- | --- | --- |")
    for name, rows in scored.items():
        truth, p, answered = np.array(rows).T
        print(f"| {name} | {roc_auc_score(truth, p):.3f} | {np.mean((p - truth) ** 2):.3f} | {answered.mean():.0%} |")
    print(f"| None: the cohort's share | 0.500 | {truth.var():.3f} | 0% |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
