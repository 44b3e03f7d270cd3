"""Whether a bundle from outside holds all that serving it and showing its evidence will read. Nothing is run."""

import csv
import re

from isthmus.models.bundle import EVIDENCE, SCORES, SEEN, Bundle, BundleError, points_outside
from isthmus.models.evidence.zones import ZONES
from isthmus.models.results import NODULE_TASK
from isthmus.models.validation.scores import read_scores

# A tensor's `external_data` entry as protobuf writes it: the key "location", then the value's length and bytes.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]{0,4}[\x00-\x7f])")


def _check_graph(bundle: Bundle, network: str) -> None:
    graph, weights = (bundle.folder / f"{network}.onnx").read_bytes(), f"{network}.safetensors"
    for found in _LOCATION.finditer(graph):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1]))
        if (location := graph[found.end() : found.end() + length].decode(errors="replace")) != weights:
            where = "points outside its folder" if points_outside(location) else "is damaged"
            raise BundleError(f"The bundle {where}: {network}.onnx takes weights from another file than {weights}.")


def _check_evidence(bundle: Bundle) -> None:
    manifest = bundle.manifest
    for name, read in ((EVIDENCE, lambda: bundle.evidence), (SCORES, lambda: read_scores(bundle)), (SEEN, bundle.seen)):
        try:
            read()
        except (ValueError, LookupError, TypeError, csv.Error) as error:
            raise BundleError(f"The bundle is damaged: {name} cannot be read.") from error
    zones = set(ZONES) if manifest.positive_class else set()
    if any(list(each.classes) != manifest.classes or set(each.zones) != zones for each in bundle.evidence.cohorts):
        raise BundleError(f"The bundle is damaged: {EVIDENCE} has other classes or zones than the model.")


def check_contents(bundle: Bundle) -> Bundle:
    manifest = bundle.verify().manifest
    networks = [f"{name}.{ending}" for name in manifest.networks for ending in ("onnx", "safetensors")]
    if missing := [name for name in (EVIDENCE, SCORES, SEEN, *networks) if not (bundle.folder / name).is_file()]:
        raise BundleError(f"The bundle is damaged: it has no {missing[0]}.")
    if manifest.task == NODULE_TASK and (*manifest.classes, manifest.positive_class) != ("benign", *["malignant"] * 2):
        raise BundleError("A nodule model has the classes benign and malignant, in that order, the second as positive.")
    for network in manifest.networks:
        _check_graph(bundle, network)
    _check_evidence(bundle)
    return bundle
