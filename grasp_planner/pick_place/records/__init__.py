"""A failed goal in one file, from which it can be planned again on a machine with no ROS and no robot."""

from grasp_planner.pick_place.records.archive import Record, read_record, record_bytes
from grasp_planner.pick_place.records.folder import RecordFolder, RecordOptions

__all__ = ["Record", "RecordFolder", "RecordOptions", "read_record", "record_bytes"]
