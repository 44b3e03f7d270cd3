"""A random forest as plain arrays: fitted by scikit-learn, stored as safetensors, run in numpy.

A missing input (NaN) takes both branches of a split, each with its share of the training cases, so that its absence
never counts as a finding.
"""

from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike

from isthmus.models.bundle import Bundle

FOREST = "forest.safetensors"
_FLOOR = 1e-4  # Keeps the logit of a unanimous forest finite.


@dataclass(frozen=True, kw_only=True)
class Forest:
    """The nodes of all trees, ordered by depth. Each node holds the split that leads to it; a root's is unused."""

    level_ends: np.ndarray  # The roots are the nodes before the first end.
    parent: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    is_left: np.ndarray  # Takes the values up to the threshold.
    share: np.ndarray  # Of its parent's training cases.
    class_shares: np.ndarray  # Nodes by classes.

    @classmethod
    def from_scikit_learn(cls, classifier: Any) -> Self:
        trees = [each.tree_ for each in classifier.estimators_]
        starts = np.cumsum([0, *(tree.node_count for tree in trees)])
        parent, is_left = np.arange(starts[-1]), np.zeros(starts[-1], dtype=bool)
        for tree, start in zip(trees, starts, strict=False):
            inner = np.flatnonzero(tree.children_left >= 0)
            parent[start + tree.children_left[inner]] = parent[start + tree.children_right[inner]] = start + inner
            is_left[start + tree.children_left[inner]] = True

        def joined(attribute: str) -> np.ndarray:
            return np.concatenate([getattr(tree, attribute) for tree in trees])

        depth = np.concatenate([tree.compute_node_depths() for tree in trees])
        order = np.argsort(depth, kind="stable")
        above, cases = parent[order], joined("weighted_n_node_samples")
        # scikit-learn compares float32 inputs with float64 thresholds; rounding down keeps every outcome.
        exact = joined("threshold")[above]
        rounded = exact.astype(np.float32)
        return cls(
            level_ends=np.cumsum(np.bincount(depth))[1:].astype(np.int32),
            parent=np.argsort(order)[above].astype(np.int32),
            feature=joined("feature")[above].clip(0).astype(np.int16),
            threshold=np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
            is_left=is_left[order],
            share=(cases[order] / cases[above]).astype(np.float32),
            class_shares=joined("value")[order, 0].astype(np.float32),
        )

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**safetensors.numpy.load(content))

    @cached_property
    def baseline(self) -> np.ndarray:
        """The probabilities by class when nothing is known."""
        return self.class_shares[: self.level_ends[0]].mean(axis=0, dtype=float)

    @cached_property
    def _steps(self) -> np.ndarray:
        """What entering each node adds to the forest's probabilities."""
        return (self.class_shares.astype(float) - self.class_shares[self.parent]) / self.level_ends[0]

    def _reach(self, inputs: ArrayLike) -> np.ndarray:
        """How much of one case arrives at each node."""
        values = np.asarray(inputs, dtype=np.float32)[self.feature]
        reach = np.where(np.isnan(values), self.share, (values <= self.threshold) == self.is_left).astype(float)
        reach[: self.level_ends[0]] = 1
        for start, end in pairwise(self.level_ends):
            reach[start:end] *= reach[self.parent[start:end]]
        return reach

    def probabilities(self, inputs: ArrayLike) -> np.ndarray:
        """By class, for one case's inputs."""
        return (self.baseline + np.einsum("n,nc->c", self._reach(inputs), self._steps)).clip(0, 1)

    def logits(self, inputs: ArrayLike) -> np.ndarray:
        return np.log(self.probabilities(inputs).clip(_FLOOR))

    def contributions(self, inputs: ArrayLike) -> np.ndarray:
        """Inputs by classes: what the splits on each input add to `baseline` (Saabas). A missing one adds nothing."""
        values = np.asarray(inputs, dtype=float)
        moved = self._reach(values)[:, None] * self._steps
        by_input = np.stack([np.bincount(self.feature, each, len(values)) for each in moved.T], axis=1)
        return np.where(np.isnan(values)[:, None], 0.0, by_input)


def fit_forest(inputs: ArrayLike, labels: ArrayLike, *, seed: int, trees: int = 200, least_in_leaf: int = 5) -> Forest:
    """`inputs` is cases by features, NaN where missing. `labels` count the classes from 0, and each must occur."""
    from sklearn.ensemble import RandomForestClassifier

    # Gaps get values drawn from the other cases. Left open, the trees would learn who had been tested.
    filled, generator = np.array(inputs, dtype=float), np.random.default_rng(seed)
    for column in filled.T:
        missing = np.isnan(column)
        column[missing] = 0 if missing.all() else generator.choice(column[~missing], missing.sum())
    classifier = RandomForestClassifier(trees, min_samples_leaf=least_in_leaf, random_state=seed)
    return Forest.from_scikit_learn(classifier.fit(filled, labels))


def forest_of(bundle: Bundle, name: str = FOREST) -> Forest:
    return _load(bundle.folder / name, bundle.checksum)


@lru_cache(maxsize=8)
def _load(path: Path, checksum: str) -> Forest:
    """The checksum is in the key since training writes one bundle after another to the same folder."""
    return Forest.from_bytes(path.read_bytes())
