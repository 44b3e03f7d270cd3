"""Find cases by the beginnings of words: of a name, a patient ID, a file's name or a case ID."""

import re
import sys
from collections.abc import Iterable
from pathlib import PurePath

from sqlalchemy import ColumnElement, Select, and_, delete, func, insert, or_, select
from sqlalchemy.orm import Session, aliased

from isthmus.app.cases.tables import Case
from isthmus.app.problems import Problem
from isthmus.app.worklist.tables import TERM_LENGTH, SearchTerm
from isthmus.models.inputs.identity import Identity
from isthmus.models.inputs.words import spellings_of, words_of

MAX_WORDS = 8
COMMON_TERMS = 3000  # Reading fewer in a row is quicker than a look at each of the newest cases.
CASE_MARK = "#"  # No word has it, so a name such as Abe finds no case by its ID.
_CASE_ID_START = re.compile("[0-9a-f]{8,32}")


def terms_of(case_id: str, identities: Iterable[Identity], file_name: str) -> set[str]:
    terms = {CASE_MARK + case_id}
    for each in identities:
        terms |= spellings_of(each.name) | {"".join(words_of(each.name))}
        parts = words_of(each.identifier)
        terms |= {*parts, "".join(parts), *(each.lstrip("0") for each in re.findall(r"\d+", " ".join(parts)))}
    if len(terms - {""}) == 1:  # The worklist shows a case with no identity by its file.
        terms |= spellings_of(PurePath(file_name).name)
    return {term[:TERM_LENGTH] for term in terms if term}


def index_case(session: Session, case: Case, identities: Iterable[Identity], *, file_name: str) -> None:
    connection = session.connection()
    connection.execute(delete(SearchTerm).where(SearchTerm.case_id == case.id))
    terms = terms_of(case.id, identities, file_name)
    connection.execute(
        insert(SearchTerm), [{"term": t, "created_at": case.created_at, "case_id": case.id} for t in terms]
    )


def words_to_find(text: str) -> list[str]:
    """The longest first, as the likeliest to be rare."""
    words = sorted({word[:TERM_LENGTH] for word in words_of(text)}, key=lambda word: (-len(word), word))
    if not 0 < len(words) <= MAX_WORDS:
        raise Problem(422, f"Search with 1 to {MAX_WORDS} words: a name, a patient ID or a case ID.")
    return words


def rare_words(session: Session, words: list[str]) -> list[str]:
    """The rarest first. Counting stops where a word is common."""
    some = (select(SearchTerm.term).where(_has(SearchTerm, word)).limit(COMMON_TERMS).subquery() for word in words)
    counts = session.execute(select(*(select(func.count()).select_from(each).scalar_subquery() for each in some))).one()
    return [word for count, word in sorted(zip(counts, words, strict=True)) if count < COMMON_TERMS]


def cases_with(word: str) -> Select:
    """The time and id of each."""
    return select(SearchTerm.created_at, SearchTerm.case_id).where(_has(SearchTerm, word)).distinct()


def is_among(case_id: ColumnElement[str], word: str) -> ColumnElement[bool]:
    """For a rare word: reads all its cases once."""
    term = aliased(SearchTerm)
    return case_id.in_(select(term.case_id).where(_has(term, word)))


def has_word(case_id: ColumnElement[str], word: str) -> ColumnElement[bool]:
    """A scalar subquery, since PostgreSQL would turn EXISTS into a join that reads every case with the word."""
    term = aliased(SearchTerm)
    return select(term.case_id).where(term.case_id == case_id, _has(term, word)).limit(1).scalar_subquery().is_not(None)


def _has(row: type[SearchTerm], word: str) -> ColumnElement[bool]:
    starts = [word, CASE_MARK + word] if _CASE_ID_START.fullmatch(word) else [word]
    return or_(*(and_(row.term >= start, row.term < start + chr(sys.maxunicode)) for start in starts))
