import base64
import json
import re
from collections import defaultdict

import pytest
from fhir.resources.R4B.bundle import Bundle

from isthmus.app.registry.prevalence import set_prevalence
from isthmus.models.inputs.labs.catalogue import TESTS
from tests.support.cases import CASES
from tests.support.exports import STUDY, described_exam, exam, export, scanned
from tests.support.findings import finding
from tests.support.labs import SUSPICIOUS
from tests.support.patients import refile
from tests.support.reports import add_addendum, pdf_of, report_of, sign


def resources(client, case, **options):
    """By type, once the library has passed the bundle. It checks neither blanks nor references."""
    reply = export(client, case, "fhir", **options)
    assert reply.headers["content-type"] == "application/fhir+json"
    Bundle.model_validate_json(reply.content)
    assert not re.search(r':(null|""|\[\]|\{\})', reply.text)
    urls = [each["fullUrl"] for each in reply.json()["entry"]]
    assert len(set(urls)) == len(urls)
    assert set(re.findall(r'"reference":"([^"]+)"', reply.text)) <= set(urls)
    found = defaultdict(list)
    for each in reply.json()["entry"]:
        found[each["resource"]["resourceType"]].append(each["resource"])
    return found


def code_of(concept):
    return concept["coding"][0]["code"]


def test_the_bundle_says_what_the_exam_says(desk):
    found = resources(desk, described_exam(desk))
    [report], [nodule], [risk], [device], [study], [patient] = (
        found[kind]
        for kind in ("DiagnosticReport", "Observation", "RiskAssessment", "Device", "ImagingStudy", "Patient")
    )
    assert (code_of(report["code"]), report["effectiveDateTime"]) == ("25010-0", "2025-01-10")
    assert "FNA of nodule 1 (TR4, 16.0 mm)" in report["conclusion"]
    assert report["result"] == [{"reference": f"urn:uuid:{nodule['id']}"}]
    assert (patient["identifier"], patient["birthDate"]) == ([{"value": "A-100"}], "1970-05-01")
    assert study["identifier"][0] == {"system": "urn:dicom:uid", "value": f"urn:oid:{STUDY}"}

    parts = {code_of(each["code"]): each for each in nodule["component"]}
    assert [parts[code]["valueQuantity"]["value"] for code in ("410668003", "103355008", "131197000")] == [16, 12, 9]
    assert (code_of(parts["acr_category"]["valueCodeableConcept"]), code_of(nodule["bodySite"])) == ("TR4", "29565003")

    [prediction] = risk["prediction"]
    assert (prediction["probabilityDecimal"], code_of(prediction["qualitativeRisk"])) == (10, "indeterminate")
    assert "10% at this site's prevalence of 10% (50% at" in prediction["rationale"]
    assert (risk["performer"]["reference"], device["version"]) == (f"urn:uuid:{device['id']}", [{"value": "nodule-1"}])
    assert "meta" not in report


def test_it_is_preliminary_then_final_and_fixed_then_amended(desk, site):
    def statuses(found):
        return {
            each["status"] for kind in ("DiagnosticReport", "Observation", "RiskAssessment") for each in found[kind]
        }

    case = described_exam(desk)
    assert statuses(resources(desk, case)) == {"preliminary"}
    sign(desk, report_of(desk, case)).raise_for_status()
    signed = resources(desk, case)
    [report] = signed["DiagnosticReport"]
    assert (statuses(signed), report["resultsInterpreter"]) == ({"final"}, [{"display": "physician-0"}])
    assert base64.b64decode(report["presentedForm"][0]["data"]) == pdf_of(desk, case)

    set_prevalence(site, "nodule", 0.4)
    assert resources(desk, case) == signed
    add_addendum(desk, report_of(desk, case), "It is on the left.").raise_for_status()
    amended = resources(desk, case)
    assert (statuses(amended), amended["DiagnosticReport"][0]["id"]) == ({"amended"}, report["id"])
    assert amended["DiagnosticReport"][0]["conclusion"].startswith("Addendum: It is on the left.")
    assert "addendum" in amended["Observation"][0]["note"][0]["text"]


def test_every_resource_of_a_simulated_case_is_marked(desk, site):
    site.mark_as_demo()
    found = resources(desk, exam(desk, (scanned(), [finding()]), result={"simulated_model": True}))
    assert {each["meta"]["security"][0]["code"] for kind in found.values() for each in kind} == {"HTEST"}
    assert "SIMULATED" in found["RiskAssessment"][0]["prediction"][0]["rationale"]


def test_a_client_learns_no_name_and_a_moved_case_no_longer_names_the_study(desk, bearer):
    physician, client = dict(desk.headers), bearer()
    desk.headers.update(client)
    case = exam(desk, (scanned(), [finding()]))
    desk.headers.update(physician)
    refile(desk, case, identifier="B-200", name="Ben Sample").raise_for_status()
    sign(desk, report_of(desk, case)).raise_for_status()

    found = resources(desk, case)
    assert (found["Patient"][0]["name"], found["ImagingStudy"]) == ([{"text": "Ben Sample"}], [])
    assert resources(desk, case, headers=client)["Patient"][0].keys() == {"resourceType", "id"}


def test_lab_values_keep_their_bounds_and_words(api):
    labs = SUSPICIOUS | {key: f"5 {test.unit}" for key, test in TESTS.items()}
    labs |= {"tsh": "<0.01 mIU/L", "ft4": "1 ng/dL", "cea": "haemolysed"}
    case = api.post(CASES, params={"wait": 90}, files={"labs": (None, json.dumps(labs))}).json()
    found = resources(api, case)
    by_code = {code_of(each["code"]): each for each in found["Observation"]}

    tsh = by_code["3016-3"]
    assert tsh["valueQuantity"].items() >= {"value": 0.01, "comparator": "<", "code": "m[IU]/L"}.items()
    assert code_of(tsh["interpretation"][0]) == "L"
    assert by_code["14920-3"]["valueQuantity"].items() >= {"value": 12.87, "code": "pmol/L"}.items()
    assert by_code["2039-6"]["valueString"] == "haemolysed"
    for test in TESTS.values():
        [code] = [code for code, each in by_code.items() if each["code"]["text"] == test.title]
        assert code.replace("-", "") in test.names.split()

    [opinion] = case["results"][0]["opinions"]
    [prediction] = found["RiskAssessment"][0]["prediction"]
    assert prediction["probabilityDecimal"] == pytest.approx(100 * opinion["probabilities"]["malignant"], abs=1e-3)
    assert "training cohort's prevalence" in prediction["rationale"]
