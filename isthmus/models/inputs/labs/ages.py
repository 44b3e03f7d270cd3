"""An age that stands outside its field. Passing it over would let a child be judged as an adult."""

import re
from collections.abc import Iterable

_AGE = r"(?<![a-z])(?:patient)?(?:aged?|âge|alter|edad)(?![a-z])"
_OLD = r"[ -]?(?:(?:years?|yrs?|months?)[ -]old|y[./]?o)(?![a-z])"
_AMOUNT = r"[0-9]{1,3}(?:[.,][0-9]{1,2})?"
_UNIT = r"years?|yrs?|y|months?|mo"
_BIRTH_DATE = re.compile(
    r"(?<![a-z])(?:patient)?(?:d\.?o\.?b|born|geb)(?![a-z])|birth[ _-]?(?:da|year)|of[ _-]?birth|geburts|naissance",
    re.I,
)
_MENTION = re.compile(rf"{_AGE}[^0-9]{{0,30}}[0-9]|[0-9]{_OLD}", re.I)
# The number must end its cell or phrase, so that "Age: 3 weeks" and "aged 5-17" are not taken for years.
_STATEMENT = re.compile(
    rf"{_AGE}(?: ?\((?P<first>{_UNIT})\))?[\s:=,;|]*(?P<number>{_AMOUNT}) ?(?P<last>{_UNIT})?"
    r"(?=\s*$|\s*[;|)\t]|\s*,(?![0-9])| +(?:sex|gender)\b)",
    re.I,
)


def names_birth_date(text: str) -> bool:
    return bool(_BIRTH_DATE.search(text))


def tells_age(text: str) -> bool:
    return bool(_MENTION.search(text)) or (names_birth_date(text) and bool(re.search("[0-9]", text)))


def ages_stated(texts: Iterable[str]) -> set[str]:
    """Those written plainly, as in "Age: 9", each as it would stand in a cell."""
    found = (match for text in texts for match in _STATEMENT.finditer(text))
    return {f"{each['number']} {each['last'] or each['first'] or 'years'}" for each in found}
