"""A file's text, in whichever encoding an editor saved it."""

import math
from pathlib import Path

import charset_normalizer

from grasp_planner.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]


def read_bytes(path: str | Path, max_bytes: int) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(max_bytes + 1)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes / 2**20:g} MiB")
    return data


def read_text(path: str | Path, max_bytes: int) -> str:
    return decode(read_bytes(path, max_bytes))


def decode(data: bytes) -> str:
    """The text without its byte-order mark, with every line ending as "\\n"."""
    text = str(charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf).best())
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
