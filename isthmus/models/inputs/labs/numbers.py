"""Numbers as people write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from isthmus.models.inputs.table import StoredNumber

# Digits with whatever marks stand between them. A space counts only in front of a group of three.
NUMBER = r"[.,]?[0-9]+(?:[.,'’][0-9]+| [0-9]{3}(?![0-9]))*(?:[eE][-+]?[0-9]{1,3})?"
_EITHER_WAY = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")


def _readable_with(mark: str) -> re.Pattern[str]:
    grouping = "[" + ".,".replace(mark, "") + " '’]"
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}({grouping})[0-9]{{3}}(\1[0-9]{{3}})*"
    return re.compile(rf"(?:{whole})([{mark}][0-9]+)?([eE][-+]?[0-9]+)?")


_READABLE_WITH = {mark: _readable_with(mark) for mark in ".,"}


class LabsError(ValueError):
    """Says what is wrong with an entry. It may quote patient data, so it is never logged."""


def _possible_marks(digits: str) -> list[str]:
    return [mark for mark, pattern in _READABLE_WITH.items() if pattern.fullmatch(digits)]


@dataclass(frozen=True)
class Notation:
    """What an entry's other numbers reveal about one like "1,250"."""

    decimal_mark: str | None = None
    # A program wrote them all, so the other mark groups thousands. A person may mix both.
    consistent: bool = False

    @classmethod
    def of(cls, texts: Iterable[str], *, consistent: bool = False, otherwise: str | None = None) -> Self:
        written = (text for text in texts if not isinstance(text, StoredNumber))
        possible = (_possible_marks(digits) for text in written for digits in re.findall(NUMBER, text))
        marks = {each[0] for each in possible if len(each) == 1}
        if not marks:
            return cls(otherwise)
        return cls(marks.pop(), consistent) if len(marks) == 1 else cls()

    def read(self, digits: str) -> float:
        marks = _possible_marks(digits)
        if not marks:
            raise LabsError(f"“{digits}” is not a number.")
        mark = marks[0]
        if either_way := _EITHER_WAY.fullmatch(digits):
            if not self.decimal_mark or not (self.consistent or either_way[1] == self.decimal_mark):
                whole = digits.replace(either_way[1], "")
                raise LabsError(
                    f"“{digits}” is ambiguous: it may be a decimal or {whole}. Write {digits}0 for the decimal, "
                    f"or {whole}."
                )
            mark = self.decimal_mark
        return float(re.sub(rf"[^0-9eE+\-{mark}]", "", digits).replace(",", "."))

    def for_text(self, text: str) -> Notation:
        return Notation(".") if isinstance(text, StoredNumber) else self
