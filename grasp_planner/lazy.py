"""Exports that load on first use, so that a light part of a subpackage does not cost its heavy libraries."""

import importlib
from collections.abc import Callable
from typing import Any


def exports(package: str, **names_by_module: tuple[str, ...]) -> Callable[[str], Any]:
    """A package's `__getattr__`."""

    def load(name: str) -> Any:
        for module, names in names_by_module.items():
            if name in names:
                try:
                    loaded = importlib.import_module(f"{package}.{module}")
                except AttributeError as error:  # `from ... import` would hide it as "no such name"
                    raise ImportError(f"{package}.{module} cannot be loaded: {error}") from error
                return getattr(loaded, name)
        raise AttributeError(f"module '{package}' has no attribute '{name}'")

    return load
