"""A folder of records that never grows past its limit."""

import datetime
from dataclasses import dataclass
from pathlib import Path

from grasp_planner.errors import InputError
from grasp_planner.options import Options, option

_SUFFIX = ".goal.zip"


@dataclass(frozen=True, kw_only=True)
class RecordOptions(Options):
    record_dir: str = option(
        "", "Where each failed goal is saved, for `grasp-planner replay`. Empty: nowhere."
    )
    record_limit: float = option(200.0, "The most that those files take; the oldest go.", unit="MB", above=0)


class RecordFolder:
    """Raises `InputError` if the folder cannot be made. It deletes nothing but records."""

    def __init__(self, options: RecordOptions) -> None:
        self._path, self._limit = Path(options.record_dir).expanduser(), options.record_limit * 1e6
        try:
            self._path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"record_dir: {self._path} cannot be made: {error.strerror}") from None

    def save(self, record: bytes, label: str, time: datetime.datetime) -> Path:
        """Raises `InputError` for a record larger than the limit, and `OSError`."""
        if len(record) > self._limit:
            raise InputError(f"it takes {len(record) / 1e6:.3g} MB, which is more than record_limit")
        room = self._limit - len(record)
        for old in sorted(self._path.glob(f"*{_SUFFIX}"), reverse=True):
            if (room := room - old.stat().st_size) < 0:
                old.unlink(missing_ok=True)
        path = self._path / f"{time:%Y%m%dT%H%M%S.%f}Z_{label}{_SUFFIX}"
        partial = path.with_suffix(".part")  # so that no reader ever finds half a record
        try:
            partial.write_bytes(record)
            return partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
