import io

import numpy as np
import pytest
from highdicom import sr
from highdicom._standard_utils import get_module_attribute_map
from pydicom import dcmread, uid
from pydicom.sr._concepts_dict import concepts

from isthmus.app.own_reads.hiding import set_own_read_first
from isthmus.app.registry.prevalence import set_prevalence
from isthmus.models.inputs.dicom import is_our_own
from tests.models.inputs.samples import dicom
from tests.support.cases import CASES, picture, store_case
from tests.support.exports import STUDY, described_exam, exam, export, scanned, valid, valid_objects
from tests.support.findings import ELSEWHERE, finding
from tests.support.mri import BLOCK, paper_exam, uploads
from tests.support.patients import BEN, change, link, refile, upload
from tests.support.peers import dcmtk
from tests.support.reports import add_addendum, pdf_of, report_of, sign, words_in, write


def content_of(client, case, **options):
    return sr.srread(io.BytesIO(export(client, case, "sr", **options).content)).content


def numbers_in(group):
    return {each.name.meaning: (each.value, each.unit.value) for each in group.get_measurements()}


def words_of(report):
    return "\n".join(str(each.value) for each in report.iterall() if each.keyword == "TextValue")


def flags_of(report):
    return report.PreliminaryFlag, report.CompletionFlag, report.VerificationFlag


def test_the_sr_says_what_the_exam_says(desk):
    case = described_exam(desk)
    change(desk, "PATCH", case, "nodules/1", {"level": "upper"}).raise_for_status()
    [group] = content_of(desk, case).get_planar_roi_measurement_groups()

    assert numbers_in(group) == {
        "Length": (16, "mm"),
        "Width": (12, "mm"),
        "Depth": (9, "mm"),
        "Long axis": (16, "mm"),
        "Volume": (0.9048, "mL"),  # π/6 × 1.6 × 1.2 × 0.9
        "ACR TI-RADS 2017 points": (4, "1"),
        "Width in the picture": (12, "mm"),
        "Height in the picture": (9, "mm"),
        "Probability of cancer": (10, "%"),  # Even odds in a cohort with even odds leave the prevalence.
        "Prevalence assumed": (10, "%"),
    }
    said = {each.name.value: each.value.value for each in group.get_qualitative_evaluations()}
    expected = {"composition": "solid", "foci": "none", "acr_category": "TR4", "acr_advice": "fna"}
    assert said.items() >= (expected | {"zone": "indeterminate"}).items()
    [site] = group.finding_sites
    assert (site.value.meaning, site.topographical_modifier.value) == ("Right lobe of thyroid", "upper")
    assert group.roi.value.tolist() == [[100.5, 140.5], [130.5, 120.5], [160.5, 160.5], [100.5, 140.5]]
    assert group.roi.ContentSequence[0].referenced_sop_instance_uid == f"{STUDY}.1.1"


def test_all_objects_are_valid_in_the_source_study_and_known_again(desk, tmp_path):
    name = "Müller^Jürgen=山田^太郎"
    case = described_exam(desk, scanned(PatientName=name, IssuerOfPatientID="NORTH"))
    change(desk, "PUT", case, "neck", {"finding": "normal"}).raise_for_status()
    report = write(desk, report_of(desk, case), {"gland": "Even \\ smooth.\nΩ"}).json()
    sign(desk, report).raise_for_status()
    made = valid_objects(desk, case, tmp_path)

    assert list(made) == ["sr-1", "pdf-1", "sc-1"]
    for each in made.values():
        assert (each.StudyInstanceUID, each.AccessionNumber, each.StudyDate) == (STUDY, "ACC-7", "20250110")
        assert (each.PatientName, each.PatientID, each.IssuerOfPatientID) == (name, "A-100", "NORTH")
        assert is_our_own(each)
    assert len({each.SeriesInstanceUID for each in made.values()}) == 3
    assert "Even \\ smooth.\r\nΩ" in words_of(made["sr-1"])
    assert made["pdf-1"].EncapsulatedDocument[: made["pdf-1"].EncapsulatedDocumentLength] == pdf_of(desk, case)

    # The picture is 700 wide and the capture 1,024, so the outline's corner at 130, 120 lies at 190, 176.
    pixels = made["sc-1"].pixel_array
    assert (pixels[174:180, 188:194] == (0x5F, 0xE0, 0xF0)).all(axis=2).any()
    assert (pixels[400, 600].tolist(), pixels[731:].max()) == ([60, 60, 60], 255)

    standard = {(scheme, code) for scheme, named in concepts.items() for each in named.values() for code in each}
    items = [each.value[0] for each in made["sr-1"].iterall() if each.keyword.endswith("CodeSequence") and each.value]
    used = {(each.CodingSchemeDesignator, each.CodeValue) for each in items if "CodeValue" in each}
    assert {each for each in used if each[0] in ("SCT", "DCM", "LN")} <= standard

    made["sr-1"].save_as(tmp_path / "sr.dcm")
    assert dcmtk("dsrdump", tmp_path / "sr.dcm").returncode == 0


def test_no_object_needs_the_standard_s_tables_which_take_100_mb(desk):
    case, before = described_exam(desk), get_module_attribute_map.cache_info()
    export(desk, case, "dicom.zip")

    assert get_module_attribute_map.cache_info() == before


def test_signing_fixes_the_objects_and_an_addendum_replaces_the_documents(desk, site, tmp_path):
    case = described_exam(desk)
    draft = valid_objects(desk, case, tmp_path)
    assert flags_of(draft["sr-1"]) == ("PRELIMINARY", "PARTIAL", "UNVERIFIED")
    assert all(each.SeriesDescription.startswith("PRELIMINARY") for each in draft.values())

    report = sign(desk, report_of(desk, case)).json()
    archive, signed = export(desk, case, "dicom.zip").content, valid_objects(desk, case, tmp_path)
    assert flags_of(signed["sr-1"]) == ("FINAL", "COMPLETE", "VERIFIED")
    assert not {each.SOPInstanceUID for each in draft.values()} & {each.SOPInstanceUID for each in signed.values()}
    set_prevalence(site, "nodule", 0.4)
    refile(desk, case, identifier="2", name="Second Name").raise_for_status()
    assert export(desk, case, "dicom.zip").content == archive

    add_addendum(desk, report_of(desk, case), "Bethesda II.").raise_for_status()
    amended = valid_objects(desk, case, tmp_path)
    for kind in ("sr", "pdf"):
        replaced = amended[f"{kind}-2"].PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
        assert replaced.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == signed[f"{kind}-1"].SOPInstanceUID
    assert "Bethesda II." in words_of(amended["sr-2"])
    assert "Bethesda II." in words_in(amended["pdf-2"].EncapsulatedDocument)
    assert [each.VerifyingObserverName for each in amended["sr-2"].VerifyingObserverSequence] == [
        f"{report['signature']['signer_name']}^"
    ] * 2
    assert amended["sc-1"] == signed["sc-1"]


GARBLED = {
    "SOPClassUID": "1.2.840.10008.5.1.4.1.1.6",  # Retired.
    "StudyInstanceUID": "not a uid",
    "PatientName": "A^B^C^D^E^F^" + "x" * 80,
    "PatientBirthDate": "1970.05.01",
    "PatientSex": "Unknown",
    "StudyDate": "20251345",
    "StudyTime": "11:20:05",
    "AccessionNumber": "1234567890" * 2,
    "ReferringPhysicianName": ["One", "Two"],
    "StudyID": "a\tb",
}


@pytest.mark.filterwarnings("ignore::UserWarning:pydicom")
@pytest.mark.parametrize("tags", [{}, GARBLED], ids=["bare", "garbled"])
def test_a_file_with_missing_or_garbled_tags_gives_valid_objects(desk, tmp_path, tags):
    content = dicom(np.zeros((8, 8), np.uint8), syntax=uid.ImplicitVRLittleEndian, bare=True, **tags)
    made = valid_objects(desk, exam(desk, (content, [finding()]), (picture(), [finding()])), tmp_path)

    assert list(made) == ["sr-1", "pdf-1", "sc-1", "sc-2"]
    assert len({each.StudyInstanceUID for each in made.values()}) == 1
    if tags:
        report = made["sr-1"]
        assert (report.PatientBirthDate, report.StudyTime, report.AccessionNumber) == ("19700501", "112005", "")
        assert {each.value for each in report.iterall() if each.keyword == "ReferencedSOPClassUID"} == {
            tags["SOPClassUID"]
        }


def test_a_loop_s_outline_names_its_frame_from_one(desk, tmp_path):
    loop = scanned(frames=11, SOPClassUID=uid.UltrasoundMultiFrameImageStorage)
    case = exam(desk, (loop, [finding(frame=10)]), result={"reasons": (None, None), "frames": 11})
    valid(export(desk, case, "sr").content, tmp_path)
    [group] = content_of(desk, case).get_planar_roi_measurement_groups()
    assert group.roi.ContentSequence[0].referenced_frame_numbers == [11]


def test_each_finding_keeps_its_own_probability_and_none_is_never_benign(desk, tmp_path):
    case = exam(desk, (scanned(), [finding(0.9, "high"), finding(0.1, "low", box=ELSEWHERE)]))
    groups = content_of(desk, case).get_planar_roi_measurement_groups()
    # Odds of 9 and of 1/9, each times 1/9.
    assert [numbers_in(each)["Probability of cancer"][0] for each in groups] == [50, 1.22]

    empty = valid(export(desk, exam(desk, (scanned(2), [])), "sr").content, tmp_path)
    assert "That rules out neither a nodule nor a cancer" in words_of(empty)


def test_a_nodule_keeps_its_tracking_uid_in_a_later_exam(desk):
    def tracked(case):
        return content_of(desk, case).get_planar_roi_measurement_groups()[0].tracking_uid

    earlier = described_exam(desk)
    sign(desk, report_of(desk, earlier)).raise_for_status()
    later = described_exam(desk, scanned(study=f"{STUDY}.9", StudyDate="20260110"))
    assert tracked(later) != tracked(earlier)
    link(desk, later, earlier).raise_for_status()
    assert tracked(later) == tracked(earlier)


def test_a_report_never_joins_a_study_in_another_patient_s_record(desk, bearer, tmp_path):
    physician, client = dict(desk.headers), bearer()
    desk.headers.update(client)
    moved = exam(desk, (scanned(), [finding()]))
    desk.headers.update(physician)
    refile(desk, moved, identifier="B-200", name="Ben Sample").raise_for_status()
    mixed = exam(desk, (scanned(), []), (scanned(2, **BEN), []))

    made = valid_objects(desk, moved, tmp_path)
    assert {(each.PatientID, each.StudyInstanceUID == STUDY) for each in made.values()} == {("B-200", False)}
    assert made["sr-1"].PertinentOtherEvidenceSequence[0].StudyInstanceUID == STUDY
    for case, headers in ((moved, client), (mixed, physician)):
        report = valid(export(desk, case, "sr", headers=headers).content, tmp_path)
        assert (report.PatientID, report.PatientName, report.StudyInstanceUID == STUDY) == ("", "", False)


def test_a_simulated_model_is_marked_and_never_gives_the_standard_s_probability(desk, site, tmp_path):
    site.mark_as_demo()
    case = exam(desk, (scanned(), [finding()]), result={"simulated_model": True})
    made = valid_objects(desk, case, tmp_path)
    assert all(each.SeriesDescription.startswith("SIMULATED") for each in made.values())
    assert "nodule-1, SIMULATED" in words_of(made["sr-1"])
    assert "111047" not in [each.value for each in made["sr-1"].iterall()]


def test_who_may_have_an_export_and_when(desk, idle_service, bearer):
    def statuses(case, **options):
        return [desk.get(f"{CASES}/{case['id']}/{name}", **options).status_code for name in ("fhir", "sr", "dicom.zip")]

    case = exam(desk, (scanned(), []))
    assert statuses(exam(desk, (picture(), []))) == [200, 409, 409]
    assert statuses({"id": store_case(idle_service)}) == [409] * 3
    assert statuses(case, headers=bearer()) == [404] * 3
    set_own_read_first(idle_service, True)
    assert statuses(case) == [409] * 3


def test_mri_has_its_measurements_and_our_own_picture_is_not_analysed(api, tmp_path):
    case = api.post(f"{CASES}?wait=60", files=uploads(paper_exam(tmp_path / "exam"))).json()
    api.post(f"{CASES}/{case['id']}/inputs/{case['inputs'][0]['id']}/runs?wait=60", json={"mark": BLOCK})
    made = valid_objects(api, case, tmp_path)
    [group] = content_of(api, case).get_image_measurement_groups()
    nodule = api.get(f"{CASES}/{case['id']}").json()["results"][0]["nodule"]
    assert numbers_in(group) == {
        "Volume": (pytest.approx(nodule["volume_ml"], rel=1e-3), "mL"),
        "Median ADC of the marked nodule": (pytest.approx(nodule["adc"][0]["median"], rel=1e-3), "mm2/s"),
    }
    source = dcmread(next((tmp_path / "exam").rglob("*.dcm")))
    assert {each.StudyInstanceUID for each in made.values()} == {source.StudyInstanceUID}

    made["sc-1"].save_as(buffer := io.BytesIO())
    [result] = upload(api, buffer.getvalue(), wait=60)["results"]
    assert (result["status"], "Isthmus made" in result["reason"]) == ("unreadable", True)
