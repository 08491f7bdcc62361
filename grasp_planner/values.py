"""Single values as people type them: `5e-3`, "0.5", `True`, `yes`, a numeric id."""

import functools
import math
import numbers
import re
from collections.abc import Iterable

from grasp_planner.errors import InputError, brief, unknown_name

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_INFINITY = re.compile(r"[+-]?\.?inf(inity)?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?", re.ASCII)
_FLAGS = {"true": True, "yes": True, "on": True, "1": True}
_FLAGS |= {"false": False, "no": False, "off": False, "0": False}


def as_number(value: object, *, allow_infinite: bool = False) -> float:
    if isinstance(value, str):
        text = value.strip().replace("\N{MINUS SIGN}", "-")
        if _DECIMAL_COMMA.fullmatch(text):
            raise InputError(f"{brief(value)} has a decimal comma; write {text.replace(',', '.')}")
        if _INFINITY.fullmatch(text):
            number = float(text.replace(".", ""))
        elif _NUMBER.fullmatch(text):
            number = float(text)
        else:
            raise InputError(f"expected a number, in SI units with no unit after it, got {brief(value)}")
    elif isinstance(value, numbers.Real) and not isinstance(value, bool):
        try:
            number = float(value)
        except OverflowError:
            raise InputError("the number is too large") from None
    else:
        raise InputError(f"expected a number, got {brief(value)}")
    if math.isnan(number) or (math.isinf(number) and not allow_infinite):
        raise InputError(f"expected a finite number, got {brief(value)}")
    return number


def as_integer(value: object) -> int:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return int(value)
    number = as_number(value)
    if not number.is_integer():
        raise InputError(f"expected a whole number, got {brief(value)}")
    return int(number)


def as_flag(value: object) -> bool:
    flag = _FLAGS.get(str(value).strip().lower())
    if flag is None:
        raise InputError(f"expected true or false, got {brief(value)}")
    return flag


def as_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"expected text, got {brief(value)}")
    return str(value).strip()


def as_choice(value: object, choices: Iterable[str], kind: str = "value") -> str:
    """The one of `choices` that is meant, whatever the letter case or word separator."""
    known = {plain_name(choice): choice for choice in choices}
    name = plain_name(as_text(value))
    if name not in known:
        raise unknown_name(kind, value, known.values())
    return known[name]


@functools.lru_cache(maxsize=256)
def plain_name(name: str) -> str:
    return name.strip().lower().replace("-", "_").replace(" ", "_")


def check_range(
    number: float, low: float | None = None, high: float | None = None, above: float | None = None
) -> None:
    if above is not None and number <= above:
        raise InputError(f"must be above {above:g}, got {brief(number)}")
    if low is not None and number < low:
        raise InputError(f"must be at least {low:g}, got {brief(number)}")
    if high is not None and number > high:
        raise InputError(f"must be at most {high:g}, got {brief(number)}")
