"""A record's file: a ZIP archive of `record.json`, the URDF, its collision meshes, and NumPy arrays."""

import io
import json
import re
import xml.etree.ElementTree as ET
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grasp_planner import __version__
from grasp_planner.documents import read_bytes
from grasp_planner.errors import InputError, brief
from grasp_planner.pick_place.outcome import Attempt
from grasp_planner.pick_place.plan import CellState
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.pick_place.records.codecs import COUNT, Reading, read_at
from grasp_planner.pick_place.records.schema import RECORD
from grasp_planner.pick_place.records.upgrade import from_version_1
from grasp_planner.robot.urdf.text import parse_urdf, resolve_mesh

FORMAT, VERSION = "grasp_planner record", 2
MAX_BYTES = 2**30  # unpacked
_MESH = re.compile(r"meshes/\d{1,6}\.\w{1,8}")


@dataclass(frozen=True, eq=False)
class Record:
    ending: str  # how the goal ended, in words
    result: str  # `Attempt.result` of its last planning
    release: str  # of the package that wrote it
    planner: PickPlanner
    given: Attempt  # with nothing yet come of it
    notes: list[str]  # of what was passed over in reading it

    def plan_again(self) -> Attempt:
        return self.planner.attempt(self.given.state, self.given.goal, self.given.failed)


def record_bytes(planner: PickPlanner, attempt: Attempt, ending: str) -> bytes:
    """`ending` says in words how the goal ended."""
    values: dict[str, object] = {
        "release": __version__,
        "ending": ending,
        "result": attempt.result,
        "robot": planner.robot,
    }
    values |= {"world": attempt.state.world, "positions": attempt.state.positions, "goal": attempt.goal}
    values |= {"failed": attempt.failed, "options": attempt.options, "least_force": attempt.state.least_force}
    arrays: list[np.ndarray] = []
    head = {"format": FORMAT, "version": VERSION} | {
        key: RECORD[key].write(values[key], arrays) for key in RECORD
    }
    robot, meshes = parse_urdf(planner.urdf), dict[Path, str]()
    for link in robot.findall("link"):
        link[:] = [element for element in link if element.tag != "visual"]
        for mesh in link.iter("mesh"):
            path = resolve_mesh(mesh.get("filename", ""))
            mesh.set(
                "filename", meshes.setdefault(path, f"meshes/{len(meshes)}{path.suffix}") if path else ""
            )
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("record.json", json.dumps(head, allow_nan=False))
        archive.writestr("robot.urdf", ET.tostring(robot, encoding="unicode"))
        for path, name in meshes.items():
            archive.writestr(name, path.read_bytes())
        for index, array in enumerate(arrays):
            with archive.open(f"arrays/{index}.npy", "w") as file:
                np.save(file, array, allow_pickle=False)
    return data.getvalue()


def read_record(path: str | Path, scratch: Path) -> Record:
    """The meshes are unpacked into the folder `scratch`. A bad file raises `InputError`."""
    data = read_bytes(path, MAX_BYTES)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read(archive, scratch)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: is not a whole record of a goal: {brief(error)}") from None
    except (AttributeError, RuntimeError, MemoryError) as error:
        raise InputError(f"{path}: is a damaged record: {brief(error)}") from None


def _read(archive: zipfile.ZipFile, scratch: Path) -> Record:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise InputError(f"unpacks to more than the limit of {MAX_BYTES // 2**20} MiB")
    head = json.loads(archive.read("record.json"))
    if head["format"] != FORMAT:
        raise InputError("is not a record of a goal")

    def array(index: int) -> np.ndarray:
        return np.load(io.BytesIO(archive.read(f"arrays/{index}.npy")), allow_pickle=False)

    reading = Reading(array)
    if (version := read_at("version", COUNT, head["version"], reading)) > VERSION:
        raise InputError(f"has version {version}; this release reads {VERSION}. Upgrade grasp_planner")
    if version == 1:
        head = from_version_1(head, array)
    for key in RECORD.keys() - head.keys():
        raise InputError(f"is not a whole record of a goal: '{key}' is missing")
    found = {key: read_at(key, codec, head[key], reading) for key, codec in RECORD.items()}
    planner = PickPlanner(found["robot"], _unpacked_urdf(archive, scratch), found["options"])
    for joint in {*planner.arm.joint_names, *planner.gripper.joints} - found["positions"].keys():
        raise InputError(f"positions: '{joint}' is missing")
    given = Attempt(
        CellState(found["world"], found["positions"], found["least_force"]),
        found["goal"],
        found["failed"],
        found["options"],
    )
    return Record(found["ending"], found["result"], found["release"], planner, given, reading.notes)


def _unpacked_urdf(archive: zipfile.ZipFile, scratch: Path) -> str:
    robot = parse_urdf(archive.read("robot.urdf").decode())
    for mesh in robot.iter("mesh"):
        name = mesh.attrib.pop("filename", "")
        if _MESH.fullmatch(name):  # a record names no other file
            (unpacked := scratch / Path(name).name).write_bytes(archive.read(name))
            mesh.set("filename", unpacked.absolute().as_uri())
    return ET.tostring(robot, encoding="unicode")
