"""Made-up FHIR resources."""

TSH, FT4, GLUCOSE = "3016-3", "3024-7", "2345-7"
UCUM = "http://unitsofmeasure.org"


def quantity(value, code="m[IU]/L", **more):
    return {"value": value, "system": UCUM, "code": code, **more}


def coded(loinc):
    return {"coding": [{"system": "http://loinc.org", "code": loinc}]}


def observation(value=0.3, unit="m[IU]/L", *, loinc=TSH, at="2026-03-27T08:30:00+01:00", patient="A-100", **more):
    """An element that is set to None is left out."""
    resource = {
        "resourceType": "Observation",
        "status": "final",
        "code": coded(loinc),
        "subject": patient and {"identifier": {"value": patient}},
        "effectiveDateTime": at,
        "valueQuantity": None if value is None else quantity(value, unit),
    }
    return {name: each for name, each in (resource | more).items() if each is not None}


def bundle(*resources):
    entries = [{"fullUrl": f"urn:uuid:{index}", "resource": each} for index, each in enumerate(resources)]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}
