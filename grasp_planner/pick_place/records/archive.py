"""A record's file: a ZIP archive of `record.json`, the URDF, its collision meshes, and NumPy arrays."""

import contextlib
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
from grasp_planner.errors import GraspPlannerError, InputError, brief
from grasp_planner.pick_place.records.attempt import Attempt, WitnessedPlanner
from grasp_planner.pick_place.records.schema import decode, encode
from grasp_planner.robot.urdf.text import parse_urdf, resolve_mesh

FORMAT, VERSION = "grasp_planner record", 1
MAX_BYTES = 2**30  # unpacked
_INPUTS = ("world", "q", "goal", "width", "failed", "options")
_MESH = re.compile(r"meshes/\d{1,6}\.\w{1,8}")


@dataclass(frozen=True, eq=False)
class Record:
    ending: str  # how the goal ended, in words
    result: str  # `Attempt.result` of its last planning
    release: str  # of the package that wrote it
    planner: WitnessedPlanner
    given: Attempt  # with nothing yet come of it

    def plan_again(self) -> Attempt:
        given = self.given
        with contextlib.suppress(GraspPlannerError):  # the attempt keeps it
            self.planner.plan_goal(given.world, given.q, given.goal, width=given.width, failed=given.failed)
        return self.planner.attempts[0]


def record_bytes(planner: WitnessedPlanner, ending: str) -> bytes:
    """Of the planner's last attempt."""
    (attempt,), arrays = planner.attempts, list[np.ndarray]()
    head = {"format": FORMAT, "version": VERSION, "release": __version__}
    head |= {"ending": ending, "result": attempt.result, "robot": encode(planner.robot, arrays)}
    head |= {name: encode(getattr(attempt, name), arrays) for name in _INPUTS}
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
    if head["version"] > VERSION:
        raise InputError(
            f"has version {head['version']}; this release reads {VERSION}. Upgrade grasp_planner"
        )
    robot = parse_urdf(archive.read("robot.urdf").decode())
    for mesh in robot.iter("mesh"):
        name = mesh.attrib.pop("filename", "")
        if _MESH.fullmatch(name):  # a record names no other file
            (unpacked := scratch / Path(name).name).write_bytes(archive.read(name))
            mesh.set("filename", unpacked.absolute().as_uri())

    def array(index: int) -> np.ndarray:
        return np.load(io.BytesIO(archive.read(f"arrays/{index}.npy")), allow_pickle=False)

    given = Attempt(**{name: decode(head[name], array) for name in _INPUTS})
    urdf = ET.tostring(robot, encoding="unicode")
    planner = WitnessedPlanner(decode(head["robot"], array), urdf, given.options)
    return Record(str(head["ending"]), str(head["result"]), str(head["release"]), planner, given)
