"""The YAML or JSON file that `score` and `distribute` read. docs/mechanics.md describes it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from grasp_planner import spatial
from grasp_planner.documents import POSE_KEYS, Entry, read_document, read_pose
from grasp_planner.errors import InputError
from grasp_planner.mechanics.batch import MAX_CONTACTS, BadContactError, GraspBatch
from grasp_planner.mechanics.contact import DEFAULT_FRICTION, DEFAULT_TORSION
from grasp_planner.mechanics.load import MAX_CASES, Load
from grasp_planner.mechanics.models import MAX_VERTICES
from grasp_planner.mechanics.score_options import ScoreOptions
from grasp_planner.mechanics.share import Share
from grasp_planner.mechanics.uncertainty import Uncertainty
from grasp_planner.options import specs

MAX_CANDIDATES = 1_000_000

_SECTIONS = ("object", "candidates")
_OPTIONAL_SECTIONS = ("version", "load", "uncertainty")
_CANDIDATE_KEYS = frozenset(("id", "contacts"))
_POINT_KEYS = frozenset(("position", "normal", "model", "friction", "torsion"))
_CUP_KEYS = ("radius", "preload")
_SHARE_KEYS = tuple(spec.name for spec in specs(Share))
_NUMBER_TYPES = frozenset((int, float))


@dataclass(frozen=True)
class GraspFile:
    """All that a file says, checked."""

    ids: list[str]
    batch: GraspBatch
    load: Load
    options: ScoreOptions
    uncertainty: Uncertainty | None
    shares: dict[int, Share]
    """By the contact's index in the batch, for those that have one."""
    warnings: list[str]


def read_grasp_file(path: str | Path, fidelity: str | None = None) -> GraspFile:
    """`fidelity` replaces the file's. Raises `InputError`, which names the line and the key at fault."""
    document = read_document(path)
    option_names = [spec.name for spec in specs(ScoreOptions)]
    if "version" in (named := {key.lower(): entry for key, entry in document.named().items()}):
        _check_version(named["version"])
    fields = document.mapping(_SECTIONS, (*_OPTIONAL_SECTIONS, *option_names))
    options = document.options(ScoreOptions, _SECTIONS + _OPTIONAL_SECTIONS)
    load = _read_load(fields["object"], fields.get("load"))
    uncertainty = fields["uncertainty"].options(Uncertainty) if "uncertainty" in fields else None
    columns = _Columns()
    for candidate in fields["candidates"].items(MAX_CANDIDATES):
        columns.add_candidate(candidate)
    batch = columns.batch(fields["candidates"], fidelity or options.fidelity)
    return GraspFile(columns.ids, batch, load, options, uncertainty, columns.shares, columns.warnings(batch))


def _check_version(entry: Entry) -> None:
    if entry.raw is not None and entry.integer(low=1) > 1:
        raise entry.error("this release reads version 1 only; upgrade grasp_planner")


def _read_load(described: Entry, acting: Entry | None) -> Load:
    fields = described.mapping(("mass",), ("center_of_mass", "radius", *POSE_KEYS[1:]))
    given: dict[str, Any] = {"mass": fields["mass"].number(low=0), "R_WO": read_pose(fields)[:3, :3]}
    if "center_of_mass" in fields:
        given["center_of_mass"] = fields["center_of_mass"].vector(3)
    if "radius" in fields:
        given["radius"] = fields["radius"].number(above=0)
    with described.blamed():
        load = Load(**given)
    if acting is None:
        return load
    vectors, lists = {"gravity": 3, "wrench": 6}, {"task_wrenches": 6, "accelerations": 3}
    for name, entry in acting.mapping(optional=vectors | lists).items():
        if name in vectors:
            given[name] = entry.vector(vectors[name])
        else:
            given[name] = [row.vector(lists[name]) for row in entry.items(MAX_CASES)]
    with acting.blamed():
        return Load(**given)


class _Row(NamedTuple):
    normal: Any
    model: str
    friction: float
    torsion: float
    vertex_count: int = 1
    radius: float = 0.0
    preload: float = 0.0


class _Columns:
    """Gathers `GraspBatch`'s arguments.

    Candidates and contacts that a program wrote, with exact keys and real numbers, are taken as they are,
    which is many times faster. Anything else goes through `Entry`, which forgives or explains.
    """

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.shares: dict[int, Share] = {}
        self._contact_counts: list[int] = []
        self._points: list[float] = []
        self._contacts: list[_Row] = []
        self._without_friction: list[int] = []

    def add_candidate(self, entry: Entry) -> None:
        raw = entry.raw
        if type(raw) is dict and raw.keys() == _CANDIDATE_KEYS and type(raw["id"]) is str:
            name, contacts = raw["id"].strip(), entry.child("contacts")
        else:
            fields = entry.mapping(("contacts",), ("id",))
            name, contacts = fields["id"].text() if "id" in fields else "", fields["contacts"]
        if type(contacts.raw) is not list or not 1 <= len(contacts.raw) <= MAX_CONTACTS:
            contacts.items(MAX_CONTACTS)
            raise contacts.error("a candidate needs at least one contact")
        self.ids.append(name or str(len(self.ids)))
        self._contact_counts.append(len(contacts.raw))
        for index, contact in enumerate(contacts.raw):
            if not self._add_exact_contact(contact):
                self._add_contact(contacts.child(index))

    def _add_exact_contact(self, raw: Any) -> bool:
        if type(raw) is not dict or not _POINT_KEYS.issuperset(raw):
            return False
        position, normal, model = raw.get("position"), raw.get("normal"), raw.get("model", "")
        friction, torsion = raw.get("friction", ""), raw.get("torsion", DEFAULT_TORSION)
        if not (type(position) is type(normal) is list and len(position) == len(normal) == 3):
            return False
        if type(model) is not str or not _NUMBER_TYPES.issuperset(
            map(type, (*position, *normal, friction, torsion))
        ):
            return False
        self._points += position
        self._contacts.append(_Row(normal, model, friction, torsion))
        return True

    def _add_contact(self, entry: Entry) -> None:
        keys = (*sorted(_POINT_KEYS - {"normal"}), "vertices", *_CUP_KEYS)
        fields = entry.mapping(("normal",), (*keys, *_SHARE_KEYS))
        if ("position" in fields) == ("vertices" in fields):
            raise entry.error("a contact needs either 'position' or 'vertices', and not both")
        vertices = fields["vertices"].items(MAX_VERTICES) if "vertices" in fields else [fields["position"]]
        if not vertices:
            raise fields["vertices"].error("the list is empty")
        for vertex in vertices:
            self._points += vertex.vector(3).tolist()
        if any(key in fields for key in _SHARE_KEYS):
            self.shares[len(self._contacts)] = entry.options(Share, ("normal", *keys))
        if "friction" not in fields:
            self._without_friction.append(len(self._contacts))
        with fields["normal"].blamed():
            spatial.as_unit(normal := fields["normal"].vector(3), 3, "normal")
        model = fields["model"].text() if "model" in fields else ""
        friction = fields["friction"].number(low=0) if "friction" in fields else DEFAULT_FRICTION
        torsion = fields["torsion"].number(low=0) if "torsion" in fields else DEFAULT_TORSION
        radius, preload = (fields[key].number(low=0) if key in fields else 0.0 for key in _CUP_KEYS)
        self._contacts.append(_Row(normal, model, friction, torsion, len(vertices), radius, preload))

    def batch(self, candidates: Entry, fidelity: str) -> GraspBatch:
        if not self.ids:
            raise candidates.error("there are no candidates")
        normals, models, friction, torsion, vertex_counts, radius, preload = zip(*self._contacts, strict=True)
        try:
            return GraspBatch(
                self._points,
                normals,
                self._contact_counts,
                models,
                friction,
                torsion,
                vertex_counts,
                fidelity,
                radius=radius,
                preload=preload,
            )
        except BadContactError as error:
            contacts = candidates.child(error.grasp).mapping(("contacts",), ("id",))["contacts"]
            raise contacts.child(error.contact).error(error.problem) from None
        except InputError as error:
            raise candidates.error(error) from None

    def warnings(self, batch: GraspBatch) -> list[str]:
        found = []
        if repeated := [name for name, count in Counter(self.ids).items() if count > 1]:
            found.append(f"several candidates have the id '{repeated[0]}'")
        if guessed := int(batch.has_friction[self._without_friction].sum()):
            found.append(f"friction is not given for {guessed:,} contacts, so {DEFAULT_FRICTION} is assumed")
        return found
