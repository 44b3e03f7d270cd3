import io
import json
import stat
import zipfile

import pytest

from isthmus.app.registry.transfer import zipped
from isthmus.models.bundle import Bundle, BundleError, NetworkSpec
from isthmus.models.validation.contents import check_contents
from tests.support.versions import CLINICAL, MODELS, states, variant


@pytest.fixture
def admin(desk, bearer):
    desk.headers.update(bearer("admin"))
    return desk


def files_of(bundle):
    return {path.name: path.read_bytes() for path in bundle.folder.iterdir()}


def zip_of(files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def upload(admin, content):
    return admin.post(MODELS, files={"files": ("model.zip", content)})


def test_an_upload_is_a_candidate_and_downloads_as_it_came(admin, tmp_path):
    bundle = variant(tmp_path / "ours")
    litter = {"__MACOSX/ours/._manifest.json": b"x", "ours/.DS_Store": b"x", "ours/Thumbs.db": b"x"}

    reply = upload(admin, zip_of({f"ours\\{name}": data for name, data in files_of(bundle).items()} | litter))

    assert (reply.status_code, reply.json()["checksum"]) == (201, bundle.checksum)
    assert states(admin) == {CLINICAL: "active", "ours": "candidate"}
    downloaded = admin.get(f"{MODELS}/ours/bundle").content
    zipfile.ZipFile(io.BytesIO(downloaded)).extractall(tmp_path / "again")
    assert Bundle.open(tmp_path / "again" / "ours").verify().checksum == bundle.checksum
    assert upload(admin, downloaded).status_code == 201
    assert [(each["action"], each["note"]) for each in admin.get(f"{MODELS}/ours/history").json()] == [
        ("added", "Uploaded")
    ]


def test_a_bad_bundle_is_refused_with_its_cause_and_leaves_nothing(admin, site, tmp_path):
    good = variant(tmp_path / "good")
    files, manifest = files_of(good), json.loads((good.folder / "manifest.json").read_text())
    link = zipfile.ZipInfo("weights")
    link.external_attr = stat.S_IFLNK << 16

    def with_manifest(**changes):
        return zip_of(files | {"manifest.json": json.dumps(manifest | changes)})

    def sealed(name, edit):
        return b"".join(zipped(variant(tmp_path / name, edit=edit)))

    before = set(site.storage.models.iterdir())
    for content, cause in [
        (b"no zip", "is no zip"),
        (zip_of(files)[:-500], "cut short"),
        (zip_of({"a.txt": b"a"}), "has no manifest.json"),
        (zip_of(files | {"forest.safetensors": b"other"}), "forest.safetensors changed"),
        (zip_of(files).replace(b"case,cohort", b"CASE,cohort"), "zip is damaged"),
        (with_manifest(format_version=2), "has format 2; upgrade"),
        (zip_of(files | {"../escaped": b"x"}), "points outside its folder"),
        (zip_of(files | {str(tmp_path / "escaped"): b"x"}), "points outside its folder"),
        (zip_of(files | {link: b"../elsewhere"}), "points outside its folder"),
        (zip_of(files | {"checksums.txt": files["checksums.txt"] + b"0  ../x\n"}), "points outside its folder"),
        (with_manifest(networks={"../x": {"architecture": "a"}}), "points outside its folder"),
        (zip_of(files | {"more/file": b"x"}), "files in several"),
        (zip_of(files, zipfile.ZIP_BZIP2), "compression is not supported"),
        (zip_of({"manifest.json": bytes(65 * 2**20)}, zipfile.ZIP_DEFLATED), "100 times the size"),
        (sealed("unseen", lambda folder: (folder / "seen.txt").unlink()), "has no seen.txt"),
        (sealed("scores", lambda folder: (folder / "scores.csv").write_text("a\n1\n")), "scores.csv cannot be read"),
    ]:
        reply = upload(admin, content)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), (cause, reply.text)
    assert set(site.storage.models.iterdir()) == before
    assert not list(site.storage.incoming.iterdir()) and not (tmp_path / "escaped").exists()


def test_a_graph_may_name_no_file_but_its_own_weights(tmp_path):
    from onnx import GraphProto, ModelProto, StringStringEntryProto, TensorProto

    def naming(location):
        def edit(folder):
            tensor = TensorProto(external_data=[StringStringEntryProto(key="location", value=location)])
            (folder / "net.onnx").write_bytes(ModelProto(graph=GraphProto(initializer=[tensor])).SerializeToString())
            (folder / "net.safetensors").touch()

        return variant(tmp_path / f"v{len(location)}", edit=edit, networks={"net": NetworkSpec(architecture="any")})

    check_contents(naming("net.safetensors"))
    for location in ("../other/net.safetensors", "a/" * 100 + "../x"):
        with pytest.raises(BundleError, match=r"points outside its folder: net\.onnx"):
            check_contents(naming(location))
