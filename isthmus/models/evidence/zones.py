"""Low, indeterminate and high."""

from typing import Literal

Zone = Literal["low", "indeterminate", "high"]
