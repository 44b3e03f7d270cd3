import pytest

from tests.needs import need_torch

need_torch()

import torch  # noqa: E402

from isthmus.models.networks.capsules import CapsuleNet, margin_loss, route, squash  # noqa: E402


def test_squashing_keeps_the_direction_and_bounds_the_length():
    squashed = squash(torch.tensor([[3.0, 4.0], [0.0, 1.0], [0.0, 0.0]]))
    torch.testing.assert_close(squashed, torch.tensor([[0.6 * 25 / 26, 0.8 * 25 / 26], [0, 0.5], [0, 0]]))


def test_two_rounds_of_routing_can_be_worked_out_on_paper():
    # Two lower capsules both predict 1 for the first upper capsule, and 1 and -1 for the second.
    predictions = torch.tensor([[1.0, 1.0], [1.0, -1.0]]).reshape(1, 2, 2, 1)

    # At first each gives half to both: sums of 1 and 0.
    assert route(predictions, rounds=1).flatten().tolist() == pytest.approx([0.5, 0])
    # They agree with the first by 1 × 0.5, so its share becomes e^0.5 / (e^0.5 + 1) = 0.6225.
    assert route(predictions, rounds=2).flatten().tolist() == pytest.approx([1.245**2 / (1 + 1.245**2), 0], abs=1e-4)


def test_routing_favours_the_capsule_on_which_predictions_agree():
    predictions = 0.3 * torch.randn(1, 12, 3, 16, generator=torch.Generator().manual_seed(0))
    predictions[:, :, 1] = predictions[:, :1, 1]

    first, third = (route(predictions, rounds)[0].norm(dim=-1) for rounds in (1, 3))

    assert third[1] > first[1]
    assert (third[[0, 2]] < 0.7 * first[[0, 2]]).all()


def test_the_margin_loss_asks_for_a_long_true_capsule_and_short_others():
    def loss(*lengths):
        return margin_loss(torch.tensor(lengths).reshape(1, -1, 1), torch.tensor([0])).item()

    assert loss(0.95, 0.05) == 0
    assert loss(0.5, 0.3) == pytest.approx(0.4**2 + 0.5 * 0.2**2)


@pytest.mark.parametrize("size", [32, 50, 256])
def test_any_size_gives_one_capsule_per_class(size):
    assert CapsuleNet(4, size, width=0.125)(torch.rand(2, 1, size, size)).shape == (2, 4, 16)
