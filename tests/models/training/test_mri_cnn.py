"""The recipe `mri-cnn` on simulated exams."""

from dataclasses import replace

import numpy as np
import pytest

from isthmus.app.registry.versions import activate, add_version
from isthmus.models.inputs.mri.marks import Mark
from isthmus.models.inputs.mri.selection import select_series
from isthmus.models.inputs.source import Patient
from isthmus.models.runtime import load_model
from isthmus.models.simulation.mri import QUICK_SETTINGS, write_mri_dataset, write_mri_exam
from isthmus.models.tasks.mri_malignancy import MRI_TASK, NETWORK, MriSettings, prepare
from isthmus.models.training.catalogue import RECIPES
from isthmus.models.training.dataset import DatasetError, read_dataset
from isthmus.models.training.run import Run
from tests.needs import need_torch
from tests.support.cases import CASES
from tests.support.mri import BLOCK, analysed, dwi_series, exam_in, paper_exam, uploads
from tests.support.people import signed_in

need_torch()

import torch  # noqa: E402

from isthmus.models.networks.mri import TwoBranchNetwork  # noqa: E402
from isthmus.models.networks.serving import TorchNetwork  # noqa: E402
from isthmus.models.training.pipeline import train  # noqa: E402
from isthmus.models.training.recipes.mri_cnn.recipe import weighted_squared_error  # noqa: E402


def trained(dataset, folder, folds=None, **settings):
    run = Run(checkpoints=folder / "checkpoints", settings={**QUICK_SETTINGS, **settings})
    return train(RECIPES["mri-cnn"], dataset, folder / "bundle", run, "mri-test", folds=folds)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return read_dataset(write_mri_dataset(tmp_path_factory.mktemp("exams")))


@pytest.fixture(scope="module")
def bundle(dataset, tmp_path_factory):
    return trained(dataset, tmp_path_factory.mktemp("mri"), folds=3)


@pytest.fixture(scope="module")
def models(bundle):
    return {MRI_TASK: load_model(bundle)}


def test_it_learns_the_planted_signal_and_serves_it(bundle, site, api, app, tmp_path):
    site.mark_as_demo()
    add_version(site, bundle)
    activate(site, "mri-test")

    def p_malignant(seed, malignant):
        paths = write_mri_exam(tmp_path / str(seed), seed, malignant=malignant)
        case = api.post(f"{CASES}?wait=60", files=uploads(paths)).json()
        [opinion] = case["results"][0]["opinions"]
        assert (opinion["task"], opinion["model"], opinion["simulated"]) == (MRI_TASK, "mri-test", True)
        return case, opinion["probabilities"]["malignant"]

    (case, cancer), (_, benign) = p_malignant(901, True), p_malignant(902, False)

    assert (bundle.evidence.cohorts[0].n, bundle.evidence.cohorts[0].auc.value > 0.9) == (48, True)
    assert cancer > 0.5 > benign
    assert "Simulated model." in signed_in(app).get(f"/cases/{case['id']}").text


@pytest.mark.parametrize(("channels", "parameters"), [(1, 127_637), (3, 129_365)])
def test_the_network_has_the_papers_size(channels, parameters):
    assert sum(each.numel() for each in TwoBranchNetwork(channels, (20, 48, 48), 2).parameters()) == parameters


def test_the_loss_is_the_papers_weighted_squared_error():
    def says_three_quarters(t2, adc):
        return torch.tensor([[0, np.log(3)]] * 2)

    boxes, labels, weights = torch.zeros(2, 1, 1, 1, 1), torch.eye(2), torch.tensor([1.0, 3.0])
    loss = weighted_squared_error(says_three_quarters, boxes, boxes, labels, weights)
    assert loss.item() == pytest.approx((1 * 0.75**2 + 3 * 0.25**2) / 2)


def test_the_nodule_fills_a_square_on_black_and_keeps_its_slices(tmp_path):
    exam = exam_in(*paper_exam(tmp_path))
    selection = select_series(exam)
    settings = MriSettings(b_values=[0, 500, 1000], plane="axial", t2_series=True, box=(20, 48, 48))

    t2, adc = prepare(selection, Mark.model_validate(BLOCK).placed(exam, selection.shown), settings)

    expected = np.zeros((20, 48, 48), bool)
    expected[9:11, 6:42] = True  # 8 mm wide and 6 mm high.
    assert np.array_equal(t2[0] > 0, expected) and np.array_equal(adc[1] > 0, expected)
    assert (t2[0, 9, 24, 24], *adc[:, 9, 24, 24]) == pytest.approx((1, 0.25, 0.25), rel=1e-3)


def test_torch_and_onnx_agree(bundle, models):
    rng = np.random.default_rng(0)
    boxes = [rng.random((2, channels, *bundle.manifest.preprocessing["box"]), np.float32) for channels in (1, 3)]
    in_torch = TorchNetwork(bundle.manifest.networks[NETWORK], bundle.folder / f"{NETWORK}.safetensors", "cpu")
    assert in_torch(*boxes)[0] == pytest.approx(models[MRI_TASK].networks[NETWORK](*boxes)[0], rel=1e-3, abs=1e-3)


def test_an_exam_without_the_models_b_values_is_measured_and_refused(models, tmp_path):
    write_mri_exam(tmp_path, 1, malignant=True, b_values=(0, 500, 800), t2_pixel_mm=1.5)
    result = analysed(tmp_path, models)
    assert result.nodule.adc and not result.opinions
    assert "The series has 0, 500, 800, and lacks 1000, 1500." in result.unanswered[0].reason


def test_further_b_values_are_passed_over(models, tmp_path):
    write_mri_exam(tmp_path, 1, malignant=True, b_values=(0, 50, 500, 995, 1500, 2000), t2_pixel_mm=1.5)
    assert analysed(tmp_path, models).opinions[0].probabilities["malignant"] > 0.5


@pytest.mark.parametrize(
    ("left_out", "patient", "reason"),
    [
        ("mask.nii.gz", None, "No nodule is marked"),
        ("t2.nii.gz", None, "needs a T2-weighted series"),
        ("dwi.bval", None, "no readable diffusion series"),
        ("nothing", Patient(age_years=12), "under 18"),
    ],
)
def test_what_the_model_cannot_judge_gets_a_reason(models, tmp_path, left_out, patient, reason):
    write_mri_exam(tmp_path, 1, malignant=True, t2_pixel_mm=1.5)
    (tmp_path / left_out).unlink(missing_ok=True)
    assert reason in analysed(tmp_path, models, patient).unanswered[0].reason


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({"BodyPartExamined": "PROSTATE"}, "labelled as prostate"),
        ({"orientation": (1, 0, 0, 0, 0, -1), "step": (0, 3, 0)}, "these are coronal"),
    ],
)
def test_another_organ_or_plane_is_refused(models, tmp_path, tags, reason):
    dwi_series(tmp_path, np.full((3, 8, 8), 1e-3), (0, 500, 1000, 1500), **tags)
    assert reason in analysed(tmp_path, models).unanswered[0].reason


def test_by_default_each_patient_is_left_out_once_and_t2_is_optional(dataset, tmp_path):
    cases = tuple(replace(case, further={}, file=case.path_in("dwi")) for case in dataset.cases[:7])
    bundle = trained(replace(dataset, cases=cases), tmp_path, epochs=1)
    [cohort] = bundle.evidence.cohorts
    assert "leave-one-out" in cohort.name and cohort.n == 7
    assert bundle.manifest.preprocessing["t2_series"] is False


def test_a_row_without_a_mask_is_named(dataset, tmp_path):
    cases = tuple(replace(case, mask=None, split="train") if case.line == 4 else case for case in dataset.cases[:7])
    with pytest.raises(DatasetError, match=r"Line 4 of labels\.csv: .* column mask"):
        trained(replace(dataset, cases=cases), tmp_path, epochs=1)
