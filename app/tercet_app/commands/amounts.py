"""The types of options that take a number."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"give a whole number, 1 or more, not {text!r}")
    return int(text)


def between(least: int, most: int) -> Callable[[str], int]:
    def whole(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise ArgumentTypeError(f"give a whole number from {least} to {most}, not {text!r}")
        return int(text)

    return whole


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"give a number of seconds above 0, not {text!r}")
    return float(text)


def percent(text: str) -> float:
    if not 0 <= float(text) <= 100:
        raise ArgumentTypeError(f"give a number from 0 to 100, not {text!r}")
    return float(text)
