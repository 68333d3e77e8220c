"""The numbers of the front door's second law. Where it says "about", a number has a least and a most."""

from typing import NamedTuple


class About(NamedTuple):
    least: float
    most: float


FIRST_COOLDOWN = About(1, 4)
LONG_SILENCE = About(20, 45)
MAX_COOLDOWN_SECONDS = 300
SHORT_WAIT_SECONDS = 10
FAILURES_IN_A_ROW = 3
