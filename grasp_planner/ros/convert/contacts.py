"""Contacts, loads and settings to and from messages. What comes in is checked."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import msg, spatial
from grasp_planner.errors import InputError
from grasp_planner.mechanics import Candidate, Contact, GraspBatch, Load, ScoreOptions, Uncertainty, Verdict
from grasp_planner.mechanics.contact import DEFAULT_FRICTION, DEFAULT_TORSION
from grasp_planner.mechanics.load import GRAVITY, MAX_CASES, MAX_LOAD
from grasp_planner.mechanics.share import Share
from grasp_planner.options import Options, option, specs
from grasp_planner.ros.convert import standard
from grasp_planner.spatial import Array
from grasp_planner.srv import ScoreGrasps


@dataclasses.dataclass(frozen=True, kw_only=True)
class LoadDefaults(Options):
    mass: float | None = option(
        None, "The object's mass, for messages that give none.", unit="kg", low=0, high=MAX_LOAD
    )
    center_of_mass: tuple[float, ...] = option(
        (0.0, 0.0, 0.0), "In the object's frame. It goes with that mass.", unit="m", length=3
    )
    gravity: tuple[float, ...] = option(GRAVITY, "In the world frame.", unit="m/s²", length=3)


def contact_to_message(contact: Contact) -> msg.Contact:
    is_patch = len(contact.vertices) > 1
    return msg.Contact(
        position=standard.point_message(contact.position),
        normal=standard.vector_message(contact.normal),
        vertices=[standard.point_message(vertex) for vertex in contact.vertices if is_patch],
        model=contact.model or "",
        friction=contact.friction,
        torsion=contact.torsion,
        radius=contact.radius,
        preload=contact.preload,
    )


def contact_from_message(message: msg.Contact) -> Contact:
    vertices = [_xyz(vertex) for vertex in message.vertices or [message.position]]
    normal, model = _xyz(message.normal), message.model
    cup = {"radius": message.radius, "preload": message.preload}
    return Contact(None, normal, model, message.friction, message.torsion, vertices=vertices, **cup)


def batch_from_contacts(grasps: Sequence[Sequence[msg.Contact]], fidelity: str) -> GraspBatch:
    for index, contacts in enumerate(grasps):
        if not contacts:
            raise InputError(f"candidate {index} has no contacts")
    contacts = [contact for grasp in grasps for contact in grasp]
    return GraspBatch(
        [_xyz(vertex) for contact in contacts for vertex in contact.vertices or [contact.position]],
        [_xyz(contact.normal) for contact in contacts],
        [len(grasp) for grasp in grasps],
        [contact.model for contact in contacts],
        [contact.friction for contact in contacts],
        [contact.torsion for contact in contacts],
        [len(contact.vertices) or 1 for contact in contacts],
        fidelity,
        radius=[contact.radius for contact in contacts],
        preload=[contact.preload for contact in contacts],
    )


def batch_from_arrays(request: Any, fidelity: str) -> GraspBatch:
    """From a `ScoreGraspBatch` request."""
    return GraspBatch(
        request.points,
        request.normals,
        request.contact_counts,
        request.models or None,
        request.friction or DEFAULT_FRICTION,
        request.torsion or DEFAULT_TORSION,
        request.vertex_counts or 1,
        fidelity,
        radius=request.radius or 0.0,
        preload=request.preload or 0.0,
    )


def load_to_message(load: Load) -> msg.Load:
    """Gravity and the object's rotation are not in it: they are the scorer's, and the request's pose."""
    return msg.Load(
        mass=load.mass,
        center_of_mass=standard.point_message(load.center_of_mass),
        radius=load.radius or 0.0,
        wrench=standard.wrench_message(load.wrench),
        task_wrenches=[standard.wrench_message(wrench) for wrench in load.task_wrenches],
        accelerations=[standard.vector_message(row) for row in load.accelerations],
    )


def load_from_message(message: msg.Load, X_WO: Array, defaults: LoadDefaults) -> Load:
    if len(message.task_wrenches) + len(message.accelerations) > MAX_CASES:
        raise InputError(f"more than the limit of {MAX_CASES} task wrenches and accelerations")
    mass, center = message.mass or defaults.mass, _xyz(message.center_of_mass)
    if mass is None:
        raise InputError("the mass is not given: set load.mass, or the scorer's mass parameter")
    return Load(
        mass,
        center if message.mass or any(center) else defaults.center_of_mass,
        X_WO[:3, :3],
        gravity=defaults.gravity,
        wrench=standard.wrench_from_message(message.wrench),
        task_wrenches=[standard.wrench_from_message(w, "task_wrenches") for w in message.task_wrenches],
        accelerations=[_xyz(row) for row in message.accelerations],
        radius=message.radius or None,
    )


def score_request(
    candidates: Sequence[Candidate], load: Load, max_force: float, position: ArrayLike = (0, 0, 0)
) -> ScoreGrasps.Request:
    """`position` is the object's, in the scorer's world frame."""
    request = ScoreGrasps.Request(
        object_pose=standard.stamped_pose_message(spatial.pose(position, load.R_WO), ""),
        candidates=[
            msg.ContactCandidate(id=c.id, contacts=[contact_to_message(contact) for contact in c.contacts])
            for c in candidates
        ],
        load=load_to_message(load),
    )
    request.settings.max_normal_force = float(max_force)
    return request


def options_from_message(message: Any, defaults: ScoreOptions) -> ScoreOptions:
    """Each field of the message that is an option and is not zero or empty replaces its default."""
    given = {spec.name: getattr(message, spec.name, None) for spec in specs(ScoreOptions)}
    return ScoreOptions(**vars(defaults) | {name: value for name, value in given.items() if value})


def uncertainty_from_message(message: msg.ScoreSettings) -> Uncertainty | None:
    given = {spec.name: getattr(message, spec.name) for spec in specs(Uncertainty)}
    if message.samples:
        return Uncertainty(**given)
    if any(given.values()):
        raise InputError("settings give a seed or noise, but no samples")
    return None


def share_from_message(message: msg.ContactShare) -> Share:
    return Share(
        preferred=tuple(standard.wrench_from_message(message.preferred, "preferred")),
        weight=message.weight,
        min_normal_force=message.min_normal_force,
        max_normal_force=message.max_normal_force or math.inf,
        pressure_margin=message.pressure_margin,
    )


def verdict_to_message(verdict: Verdict, contacts: Sequence[Contact]) -> msg.ScoredGrasp:
    escape = np.zeros(6) if verdict.escape_twist is None else verdict.escape_twist
    return msg.ScoredGrasp(
        id=verdict.id,
        index=verdict.index,
        feasible=verdict.feasible,
        outcome=int(verdict.outcome),
        reason=verdict.reason,
        required_force=verdict.required_force,
        max_mass=verdict.max_mass,
        force_closure=verdict.force_closure,
        epsilon=verdict.epsilon,
        contacts=[contact_to_message(contact) for contact in contacts],
        contact_wrenches=[standard.wrench_message(wrench) for wrench in verdict.contact_wrenches],
        escape_twist=standard.twist_message(escape),
        metric_names=list(verdict.metrics),
        metric_values=list(verdict.metrics.values()),
        required_vacuum=verdict.required_vacuum,
        failure=verdict.failure,
    )


def _xyz(message: Any) -> tuple[float, float, float]:
    return message.x, message.y, message.z
