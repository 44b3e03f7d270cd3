"""Published weights, from the model hub or from the user's files. There is no falling back to random ones."""

from pathlib import Path

from timm.models import get_pretrained_cfg, load_state_dict, load_state_dict_from_hf
from torch import Tensor, nn

from isthmus.models.training.run import InitialWeights, RunError


def _download(name: str) -> dict[str, Tensor]:
    repository = getattr(get_pretrained_cfg(name), "hf_hub_id", name)
    try:
        return load_state_dict_from_hf(repository)
    except OSError as error:
        raise RunError(
            f"The weights {repository} could not be downloaded from Hugging Face. Fetch that model's "
            f"model.safetensors elsewhere, save it as {name}.safetensors and name its folder with --weights. "
            "Or start without them with --random-weights, which needs far more cases."
        ) from error


def _read(source: Path, name: str) -> dict[str, Tensor]:
    """A folder holds a file for each network of a recipe."""
    file = source / f"{name}.safetensors" if source.is_dir() else source
    if not file.is_file():
        raise RunError(f"The folder of weights holds no {file.name}.")
    try:
        return load_state_dict(str(file), weights_only=True)
    except Exception as error:  # Each format fails in its own ways.
        raise RunError(
            f"{file.name} holds no plain weights. Give a .safetensors file or a torch state dict."
        ) from error


def load_pretrained(network: nn.Module, name: str, source: InitialWeights) -> None:
    """Fills every tensor of `network`, which must go by the names of timm's model `name`. A head may be left over."""
    if source == "random":
        return
    stored = _read(source, name) if isinstance(source, Path) else _download(name)
    wanted = {key: tensor for key, tensor in network.state_dict().items() if not key.endswith("num_batches_tracked")}
    for key, tensor in wanted.items():
        if getattr(stored.get(key), "shape", None) != tensor.shape:
            raise RunError(f"These are not the weights of {name}: they hold no {key} of shape {tuple(tensor.shape)}.")
    network.load_state_dict({key: stored[key] for key in wanted}, strict=False)
