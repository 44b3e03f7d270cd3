import json
import shutil

import pytest

from isthmus.models.bundle import SHIPPED_FOLDER, Bundle, BundleError, shipped_bundles
from isthmus.models.runtime import load_model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED_FOLDER / "nodule-1", tmp_path / "copy")


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_shipped_bundles_are_whole_real_and_within_40_mb():
    bundles = [bundle.verify() for bundle in shipped_bundles()]
    assert bundles and not any(bundle.manifest.simulated for bundle in bundles)
    assert sum(path.stat().st_size for path in SHIPPED_FOLDER.glob("*/*")) < 40e6


def test_one_changed_byte_stops_the_model_from_loading(folder):
    weights = bytearray((folder / "finder.safetensors").read_bytes())
    weights[-1] ^= 1
    (folder / "finder.safetensors").write_bytes(weights)
    with pytest.raises(BundleError, match=r"finder\.safetensors changed"):
        load_model(Bundle.open(folder))


def test_a_missing_file_is_named(folder):
    (folder / "scores.csv").unlink()
    with pytest.raises(BundleError, match=r"scores\.csv"):
        Bundle.open(folder).verify()


def test_a_link_is_refused(folder):
    (folder / "finder.onnx").unlink()
    (folder / "finder.onnx").symlink_to(SHIPPED_FOLDER / "nodule-1" / "finder.onnx")
    with pytest.raises(BundleError, match="link"):
        Bundle.open(folder).verify()


def test_a_file_managers_hidden_file_does_no_harm(folder):
    (folder / ".DS_Store").write_bytes(b"x")
    assert Bundle.open(folder).verify().manifest.version == "nodule-1"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99, "classes": None}, "upgrade Isthmus"),
        ({"networks": {"../finder": {"architecture": "nodule-finder"}}}, "points outside its folder"),
        ({"priors": [0.2, 0.3, 0.5]}, "equally many"),
        ({"zone_edges": {"low_below": 0.9, "high_from": 0.1}}, "low zone must end"),
    ],
)
def test_a_bad_manifest_is_refused_with_the_cause(folder, changes, message):
    edit_manifest(folder, **changes)
    with pytest.raises(BundleError, match=message):
        Bundle.open(folder)
