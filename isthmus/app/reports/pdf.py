"""A report as a PDF, set by Typst. The template gets its words as JSON, so nobody's text is ever read as markup."""

import json
import re
import unicodedata
from functools import cache
from importlib.resources import files
from pathlib import Path

import typst

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import derived_file
from isthmus.app.reports.text import caution
from isthmus.app.reports.views import RESEARCH_USE, Report, Signature
from isthmus.app.site import Site

TEMPLATE = Path(__file__).parents[2] / "frontend" / "templates" / "reports" / "report.typ"
# By family, in the order in which a letter is looked for. The last two come with Typst.
FONT_PACKAGES = {
    "Noto Sans": "fontpkg_noto_sans",
    "IBM Plex Sans Arabic": "fontpkg_ibm_plex_sans_arabic",
    "Noto Sans CJK JP": "noto_cjk_sans_jp_regular",
    "Noto Sans Thai": "fontpkg_noto_sans_thai",
    "Noto Sans Khmer": "fontpkg_noto_sans_khmer",
    "Noto Sans Tamil": "fontpkg_noto_sans_tamil",
    "Noto Sans Telugu": "fontpkg_noto_sans_telugu",
    "Hind Siliguri": "fontpkg_hind_siliguri",
    "Libertinus Serif": None,
    "DejaVu Sans Mono": None,
}
_LONG_WORD = re.compile(r"[!-\u02ff\u0370-\u052f]{50}(?=\S)")  # Such as a file's name. It would run off the page.
_SHAPED_SCRIPTS = re.compile(r"[\u0590-\u1cff]")  # From Hebrew to those of India and South-East Asia.
_LISTS_OF_FACTS = ("nodule", "labs")
_LABELLED = re.compile(r"([^:.]{1,26}): (.+)")


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts(
        include_system_fonts=False, font_paths=[str(files(each)) for each in FONT_PACKAGES.values() if each]
    )


def pictures_of(site: Site, report: Report) -> list[Path]:
    """Of its key images. Whoever was given the report may see them."""
    reader = Caller(id="", name="", role="physician")
    return [derived_file(site, reader, report.case_id, each.result_id, each.name) for each in report.images]


def as_pdf(site: Site, report: Report) -> bytes:
    """The same bytes each time, once it is signed and until an addendum."""
    folder = site.storage.case_folder(report.case_id)
    values = {
        **report.model_dump(mode="json", include={"title", "case_id", "warnings", "simulated", "diagram", "evidence"}),
        "fonts": list(FONT_PACKAGES),
        "research_use": RESEARCH_USE,
        "standing": report.standing,
        "particulars": [{"label": name, **_run(value)} for name, value in report.particulars()],
        "sections": [
            {
                "key": each.key,
                "title": each.title,
                "lines": _lines(each.text, labelled=each.key.startswith(_LISTS_OF_FACTS)),
                "caution": _lines(*caution(each)),
            }
            for each in report.sections
            if each.text or each.outdated
        ],
        "statements": [
            {"title": each.title, "lines": _lines(*each.lines, labelled=True), "aside": each.aside}
            for each in report.statements
            if each.lines
        ],
        "images": [
            {**image.model_dump(), "path": f"/{path.relative_to(folder)}"}
            for image, path in zip(report.images, pictures_of(site, report), strict=True)
        ],
        "signature": report.signature and _signed(report.signature),
        "addenda": [{**_signed(each), "lines": _lines(each.text)} for each in report.addenda],
    }
    return typst.compile(  # type: ignore[type-var]  # Its stub wants the source and the root to be of one type.
        TEMPLATE.read_bytes(),
        root=str(folder),
        font_paths=_fonts(),
        sys_inputs={"report": json.dumps(values)},
        timestamp=int(report.signatures[-1].signed_at.timestamp()) if report.signature else None,
    )


def _signed(signature: Signature) -> dict[str, object]:
    return {"name": _run(signature.signer_name), "moment": signature.moment}


def _run(text: str) -> dict[str, object]:
    """Its first letter gives its direction, as with dir="auto" in a page."""
    first = next((kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL")), "L")
    breakable = _LONG_WORD.sub("\\g<0>\N{ZERO WIDTH SPACE}", unicodedata.normalize("NFC", text))
    return {"text": breakable, "rtl": first != "L", "shaped": bool(_SHAPED_SCRIPTS.search(text))}


def _lines(*texts: str, labelled: bool = False) -> list[dict[str, object]]:
    """With `labelled`, a line such as "Size: 12 mm" is set in two columns."""
    lines = []
    for line in (line for text in texts for line in text.splitlines()):
        parts = labelled and not _run(line)["rtl"] and _LABELLED.fullmatch(line)
        lines.append({"label": parts[1], **_run(parts[2])} if parts else {"label": None, **_run(line)})
    return lines
