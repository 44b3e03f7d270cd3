import io
import json
import unicodedata

import numpy as np
import pytest
from pypdf import PdfReader
from pypdf.generic import ContentStream

from isthmus.app.cases.creation import create_sample_case
from isthmus.app.registry.prevalence import set_prevalence
from isthmus.app.reports.changes import MAX_TEXT_LENGTH
from isthmus.models.simulation.mri import write_mri_exam
from isthmus.models.simulation.slides import simulate_field, write_whole_slide
from tests.models.inputs.samples import encoded
from tests.support.cases import CASES, PHYSICIAN, finished, picture
from tests.support.patients import add_nodule, describe_nodule, refile, upload
from tests.support.reports import add_addendum, pdf_of, report_of, sign, words_in, write
from tests.support.slides import OTHER_FINDINGS, install, photograph, trained

LABS = {"age_years": 50, "tsh": "0.01 mIU/L"}


@pytest.fixture
def physician(client, bearer):
    client.headers.update(bearer("physician"))
    return client


def pages_of(pdf):
    return PdfReader(io.BytesIO(pdf)).pages


def pictures_in(pdf):
    return sum(len(page.images) for page in pages_of(pdf))


def glyphs_in(pdf):
    """Those of the first page, from the left, as a font and a number in it. 0 is the empty box."""
    page, glyphs = pages_of(pdf)[0], []
    for operands, operator in ContentStream(page.get_contents(), page.pdf).operations:
        if operator == b"Tf":
            font = operands[0]
        elif operator in (b"Tj", b"TJ"):
            parts = [each for each in (operands[0] if operator == b"TJ" else operands) if isinstance(each, str | bytes)]
            numbers = np.frombuffer(b"".join(each.original_bytes for each in parts), ">u2")
            glyphs += [(font, int(number)) for number in numbers]
    return glyphs


def lacks_a_glyph(pdf):
    return any(number == 0 for _, number in glyphs_in(pdf))


def named(client, name):
    return pdf_of(client, upload(client, b"no picture", patient={"name": name}, wait=60))


def test_it_is_preliminary_until_signed_and_then_never_changes(physician, service):
    case = finished(physician, {"id": create_sample_case(service, PHYSICIAN)})
    describe_nodule(physician, case, 1, 16, 12, 9)
    for page in pages_of(pdf_of(physician, case)):
        words = " ".join(page.extract_text().split())
        assert ("Preliminary" in words, "SIMULATED" in words, "not a cleared medical device" in words) == (True,) * 3

    report = sign(physician, report_of(physician, case)).json()
    pdf = pdf_of(physician, case)
    words = words_in(pdf)
    assert "Preliminary" not in words
    for expected in ("by physician-0", "FNA of nodule 1 (TR4, 16.0 mm)", "Model nodule-1", "Area under the ROC curve"):
        assert expected in words
    assert pictures_in(pdf) == 1

    set_prevalence(service, "nodule", 0.5)
    assert pdf_of(physician, case) == pdf
    add_addendum(physician, report, "Seen again.").raise_for_status()
    assert "Addendum 1 Seen again." in words_in(pdf_of(physician, case))


def test_a_client_gets_one_for_every_kind_of_input(api, tmp_path):
    def pdf(*contents, **fields):
        return pdf_of(api, upload(api, *contents, wait=90, **fields))

    assert "unreadable, so there is no opinion" in words_in(pdf(b"no picture"))
    assert "refused, so there is no opinion" in words_in(pdf(encoded(np.zeros((300, 400), np.uint8))))
    labs = api.post(CASES, params={"wait": 90}, files={"labs": (None, json.dumps(LABS))}).json()
    assert "0.01 mIU/L, low" in words_in(pdf_of(api, labs))
    assert "File 2, assigned to no nodule" in words_in(pdf(picture(), picture()))
    child = words_in(pdf(picture(), patient={"age_years": 9}))
    assert ("guidelines are for adults" in child, "probability of malignancy" in child) == (True, False)

    write_whole_slide(tmp_path / "slide.tiff", simulate_field(1, papillary_share=1))
    slide = pdf((tmp_path / "slide.tiff").read_bytes())
    assert ("whole slide" in words_in(slide), pictures_in(slide)) == (True, 1)

    files = [("files", (each.name, each.read_bytes())) for each in write_mri_exam(tmp_path, 1, malignant=True)]
    mri = pdf_of(api, api.post(CASES, params={"wait": 90}, files=files).json())
    assert ("ADC" in words_in(mri), pictures_in(mri) > 0) == (True, True)


def test_the_advice_is_on_the_first_page_however_many_nodules_follow(physician):
    case = upload(physician, b"no picture", wait=60)
    for mm in range(16, 22):
        add_nodule(physician, case, mm, 12, 9)
    first, *others = pages_of(pdf_of(physician, case))
    assert "FNA of nodule 6" in first.extract_text()
    assert "Descriptors" in others[0].extract_text()


def test_a_simulated_model_is_marked_on_every_page(api, site, tmp_path_factory):
    install(site, trained(tmp_path_factory, "fusion"))
    pdf = pdf_of(api, upload(api, photograph(0.9, dpi=(50800, 50800)), labs=OTHER_FINDINGS, wait=90))
    assert all("SIMULATED" in page.extract_text() for page in pages_of(pdf))
    for words in ("Simulated model:", "Its two sources favour different classes", "Evidence: Slide and clinical"):
        assert words in words_in(pdf)


def test_every_letter_of_a_name_has_a_glyph_and_can_be_copied(api):
    names = [
        "Łucja Dvořák-Öztürk",
        unicodedata.normalize("NFD", "Nguyễn Thị Hường"),
        "Ελένη",
        "Қайрат Їжак",
        "髙橋 张伟 김민준",
    ]
    assert not lacks_a_glyph(named(api, "Հայկ გიორგი สมชาย प्रिया সুমন முருகன் పద్మ សុខា שרה گلناز"))
    pdf = named(api, " ".join(names))
    assert not lacks_a_glyph(pdf)
    for name in names:
        assert unicodedata.normalize("NFC", name).replace(" ", "") in words_in(pdf).replace(" ", "")
    assert lacks_a_glyph(named(api, "\N{CUNEIFORM SIGN A}"))


def test_arabic_is_joined_and_hebrew_runs_from_the_right(physician):
    case = upload(physician, b"no picture", wait=60)

    def glyphs(name):
        refile(physician, case, name=name).raise_for_status()
        return glyphs_in(pdf_of(physician, case))

    # One letter has a form for the start of a word, another for the middle and a third for the end.
    assert len(set(glyphs("\N{ARABIC LETTER AIN}" * 3))) == len(set(glyphs("\N{ARABIC LETTER AIN}"))) + 2
    # Glyphs are numbered as they appear, so these two differ only in the middle of the name.
    pair_last, pair_first = glyphs("אבב"), glyphs("בבא")
    middle = next(place for place, each in enumerate(pair_last) if each != pair_first[place])
    assert pair_last[middle - 1] == pair_last[middle] != pair_last[middle + 1]


def test_what_users_type_is_never_markup(physician):
    markup = '#panic("x") #read("/etc") *a* _b_ $c$ <d> @e // \\ ] `'
    case = upload(physician, b"no picture", patient={"name": markup}, wait=60)
    write(physician, report_of(physician, case), {"impression": markup}).raise_for_status()
    assert words_in(pdf_of(physician, case)).count(markup) == 2


@pytest.mark.parametrize("unit", ["ж ", "x", "a: b\n", "שלום ", "\N{COMBINING ACUTE ACCENT}\u202e\ufffe"])
def test_the_longest_text_is_set_to_its_end(physician, unit):
    case = upload(physician, b"no picture", wait=60)
    text = (unit * MAX_TEXT_LENGTH)[: MAX_TEXT_LENGTH - 4] + "\nEnd"
    write(physician, report_of(physician, case), {"impression": text}).raise_for_status()
    assert "End" in words_in(pdf_of(physician, case))
