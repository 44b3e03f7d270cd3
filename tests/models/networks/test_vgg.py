import pytest

from tests.needs import need_torch

need_torch()

import timm  # noqa: E402
import torch  # noqa: E402
import torchvision  # noqa: E402
from safetensors.torch import save_file  # noqa: E402

from isthmus.models.networks import pretrained  # noqa: E402
from isthmus.models.networks.vgg import VGG16, VGG19, ConvolutionalBase, FiveLayerCnn, Vgg16T  # noqa: E402
from isthmus.models.training.run import RunError  # noqa: E402


def published_features(build, name):
    """The library's own convolutional base with made-up weights. Its dense layers would take half a gigabyte."""
    with torch.device("meta"):
        features = build(name).features
    features.to_empty(device="cpu")
    for tensor in features.state_dict().values():
        tensor.copy_(0.03 * torch.randn(tensor.shape) if tensor.ndim > 1 else torch.rand(tensor.shape) + 0.5)
    return features.eval()


@pytest.mark.parametrize(
    ("name", "blocks", "build", "save", "file"),
    [
        ("vgg19", VGG19, timm.create_model, save_file, "model.safetensors"),
        ("vgg16_bn", VGG16, torchvision.models.get_model, torch.save, "vgg16_bn.pth"),
    ],
)
def test_a_weights_file_gives_the_features_of_the_library_that_wrote_it(tmp_path, name, blocks, build, save, file):
    features = published_features(build, name)
    save(features.state_dict(prefix="features.") | {"classifier.6.bias": torch.zeros(1000)}, tmp_path / file)
    base = ConvolutionalBase(blocks, 3, 32, 1, batch_norm=name.endswith("bn")).eval()

    pretrained.load_pretrained(base, f"{name}.tv_in1k", tmp_path / file)

    pictures = torch.randn(1, 3, 32, 32)
    torch.testing.assert_close(base(pictures), features(pictures).flatten(1))


def test_a_folder_holds_the_weights_under_their_name(tmp_path):
    source, base = (ConvolutionalBase(VGG19, 3, 32, 0.125) for _ in range(2))
    with pytest.raises(RunError, match=r"holds no vgg19\.tv_in1k\.safetensors"):
        pretrained.load_pretrained(base, "vgg19.tv_in1k", tmp_path)
    save_file(source.state_dict(), tmp_path / "vgg19.tv_in1k.safetensors")

    pretrained.load_pretrained(base, "vgg19.tv_in1k", tmp_path)

    torch.testing.assert_close(base.state_dict(), source.state_dict())


def test_by_default_the_weights_come_from_the_hub(monkeypatch):
    source, base = (ConvolutionalBase(VGG19, 3, 32, 0.125) for _ in range(2))
    monkeypatch.setattr(pretrained, "load_state_dict_from_hf", {"timm/vgg19.tv_in1k": source.state_dict()}.get)

    pretrained.load_pretrained(base, "vgg19.tv_in1k", "imagenet")

    torch.testing.assert_close(base.state_dict(), source.state_dict())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ConvolutionalBase(VGG16, 3, 32, 0.125).state_dict(), "not the weights of vgg19"),
        (torch.nn.Linear(1, 1), "holds no plain weights"),  # A whole pickled object, whose loading could run code.
    ],
)
def test_another_file_is_refused(tmp_path, content, message):
    torch.save(content, tmp_path / "other.pth")
    with pytest.raises(RunError, match=message):
        pretrained.load_pretrained(ConvolutionalBase(VGG19, 3, 32, 0.125), "vgg19.tv_in1k", tmp_path / "other.pth")


def test_the_default_networks_have_the_layers_of_their_papers():
    def outputs(network, kind):
        return [layer.weight.shape[0] for layer in network.modules() if isinstance(layer, kind)]

    with torch.device("meta"):
        vgg, cnn = Vgg16T(2), FiveLayerCnn(4)

    assert (
        outputs(vgg, torch.nn.Conv2d)
        == outputs(vgg, torch.nn.BatchNorm2d)
        == [64] * 2 + [128] * 2 + [256] * 3 + [512] * 6
    )
    assert (vgg.base.outputs, outputs(vgg, torch.nn.Linear)) == (25_088, [4096, 4096, 2])
    assert (len(outputs(cnn, torch.nn.Conv2d)), outputs(cnn, torch.nn.Linear)) == (5, [256, 4])
