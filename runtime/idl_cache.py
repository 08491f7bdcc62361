"""Six generators each parse every interface, which is half of their work. With this, only the first does."""

import gc
import hashlib
import os
import pickle
import sys
from pathlib import Path
from typing import Any, Callable  # noqa: UP035 (the machine's Python may be 3.8)

_FOLDER = Path(sys.prefix, "parsed_idl")


def cached(parse: Callable[..., Any]) -> Callable[..., Any]:
    def parse_once(text: str, png_file: Any = None) -> Any:
        file = _FOLDER / hashlib.sha256(text.encode()).hexdigest()
        if not file.exists():
            gc.disable()  # the generator soon exits, and would spend long on the parser's many small objects
            _FOLDER.mkdir(exist_ok=True)
            draft = file.with_suffix(f".{os.getpid()}")
            draft.write_bytes(pickle.dumps(parse(text, png_file)))
            draft.replace(file)
        return pickle.loads(file.read_bytes())

    return parse_once
