"""Application entity titles: the names by which DICOM nodes know each other."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

OWN_TITLE = "ISTHMUS"


def _checked(typed: str) -> str:
    """Letter case counts, and spaces at either end do not (PS3.5 table 6.2-1)."""
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title := typed.strip()):
        raise ValueError("an AE title has 1 to 16 ASCII characters, and no backslash")
    return title


AeTitle = Annotated[str, AfterValidator(_checked), Field(description="An AE title. Letter case counts")]
