"""What the nodule networks are trained to lower."""

from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from isthmus.models.training.recipes.nodule.views import UNKNOWN

AGREEMENT_WEIGHT = 0.4
LABEL_SMOOTHING = 0.03


def _mean_where(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp(min=1)


def _diagnosis_loss(logits: Tensor, diagnoses: Tensor) -> Tensor:
    targets = diagnoses.clamp(LABEL_SMOOTHING, 1 - LABEL_SMOOTHING)
    return _mean_where(cross_entropy(logits, targets, reduction="none"), diagnoses != UNKNOWN)


def _disagreement(logits: Tensor, has_nodule: Tensor, views: int) -> Tensor:
    """Neighbours in the batch are views of one frame. They must agree even where the diagnosis is unknown."""
    by_frame = logits.reshape(-1, views)
    return AGREEMENT_WEIGHT * _mean_where((by_frame - by_frame.mean(1, keepdim=True)).square().flatten(), has_nodule)


def _dice_loss(found: Tensor, target: Tensor) -> Tensor:
    found, target = found.flatten(1), target.flatten(1)
    return 1 - (2 * (found * target).sum(1) + 1) / (found.square().sum(1) + target.square().sum(1) + 1)


def _outline_loss(logits: Tensor, target: Tensor, trust: Tensor) -> Tensor:
    found = logits.sigmoid()
    rows, columns = target.amax(2), target.amax(1)
    reach = _dice_loss(found.amax(2), rows) + _dice_loss(found.amax(1), columns)
    pixels = (cross_entropy(logits, target, reduction="none") * trust).mean((1, 2))
    return 2 * pixels + (rows.amax(1) > 0) * (_dice_loss(found * trust, target * trust) + 0.5 * reach)


def finder_loss(
    views: int,
    diagnosis_weight: float,
    finder: nn.Module,
    scans: Tensor,
    targets: Tensor,
    trust: Tensor,
    diagnoses: Tensor,
    thyroid: Tensor,
) -> Tensor:
    maps, gate = (output.float() for output in finder(scans))
    areas = targets.sum((2, 3))
    malignant = (maps[:, 1:] * targets).sum((2, 3)) / areas.clamp(min=1e-3)
    judging = _diagnosis_loss(malignant, diagnoses) + _disagreement(malignant[:, 0], areas[:, 0] > 0, views)
    return (
        (_outline_loss(maps[:, 0], targets.amax(1), trust) * thyroid).mean()
        + diagnosis_weight * judging
        + 0.5 * cross_entropy(gate, thyroid)
    )


def close_up_loss(close_up: nn.Module, crops: Tensor, target: Tensor, trust: Tensor, diagnoses: Tensor) -> Tensor:
    malignant, nodule = (output.float() for output in close_up(crops))
    return _diagnosis_loss(malignant, diagnoses) + 0.5 * _outline_loss(nodule, target, trust).mean()
