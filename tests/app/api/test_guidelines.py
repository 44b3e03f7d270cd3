URL = "/api/v1/guidelines"
NODULE = {
    "composition": "solid",
    "echogenicity": "hypoechoic",
    "shape": "wider_than_tall",
    "margin": "smooth",
    "foci": [],
    "size_mm": 15,
}


def test_each_system_answers_alone_and_beside_the_others(api):
    together = api.post(URL, json=NODULE).json()

    assert {key: together["acr"][key] for key in ("points", "level", "advice")} == {
        "points": 4,
        "level": 4,
        "advice": "fna",
    }
    assert {key: each["advice"] for key, each in together.items() if key != "acr"} == {
        "eu": "none",
        "k": "consider_fna",
        "ata": "fna",
    }
    assert together == {key: api.post(f"{URL}/{key}", json=NODULE).json() for key in together}


def test_what_is_left_out_is_not_guessed(api):
    no_size = api.post(f"{URL}/acr", json=NODULE | {"size_mm": None}).json()
    no_margin = api.post(f"{URL}/acr", json=NODULE | {"margin": None}).json()

    assert (no_size["level"], no_size["advice"]) == (4, None)
    assert (no_margin["points"], no_margin["missing"]) == (None, ["margin"])


def test_bad_descriptors_are_refused_with_their_cause(api):
    for change, cause in [
        ({"echogenicity": "anechoic"}, "cystic nodules only"),
        ({"margin": "spiky"}, "'lobulated'"),
        ({"size_cm": 2}, "size_cm"),
        *(({"size_mm": size}, "size_mm") for size in (0, -1, 1e6, True, "1,5")),
    ]:
        reply = api.post(f"{URL}/acr", json=NODULE | change)
        assert (reply.status_code, reply.headers["Content-Type"]) == (422, "application/problem+json")
        assert cause in reply.json()["detail"]
    assert api.post(f"{URL}/acr", json=NODULE | {"foci": ["rim"] * 10_000}).status_code == 413
