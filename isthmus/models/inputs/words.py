"""Names and ids as words that compare equal in any letter case, and with or without accents."""

import re
import unicodedata

# Unicode does not take these apart into a base letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("'’ʼ`´", "")
)
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})


def words_of(text: str | None) -> list[str]:
    decomposed = unicodedata.normalize("NFKD", (text or "").replace("´", "")).casefold()
    letters = "".join(each for each in decomposed if not unicodedata.category(each).startswith("M"))
    return re.findall(r"[^\W_]+", letters.translate(_PLAIN_LETTERS))


def spellings_of(text: str | None) -> set[str]:
    """Its words, also as a keyboard without umlauts writes them: Müller is muller and mueller."""
    spelled_out = unicodedata.normalize("NFC", text or "").casefold().translate(_SPELLED_OUT)
    return {*words_of(text), *words_of(spelled_out)}
