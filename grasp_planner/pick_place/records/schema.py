"""The format of a record, version 2. Reading builds only the classes named here.

Tags and keys are the format, so they outlive any rename of a class. A new field needs a default.
"""

import dataclasses

from grasp_planner.geometry import Box, Cylinder, Mesh, Obstacle, PointCloud, Sphere
from grasp_planner.grasping import Grasp, GraspPlan, HandPose
from grasp_planner.mechanics import Candidate, Contact
from grasp_planner.pick_place.goal import (
    CloseHand,
    MoveTo,
    OpenHand,
    PalletPattern,
    Pick,
    PickGoal,
    Place,
    Straight,
)
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.records.codecs import (
    ARRAY,
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    Codec,
    Kind,
    choice,
    many,
    named,
    one_of,
    optional,
    options_of,
    shaped,
)
from grasp_planner.robot.hands import FingerHand, Gripper, SuctionCup
from grasp_planner.robot.hands.cup import Section, Signal
from grasp_planner.robot.hands.fingers_file import FingerDriver, FingerUrdf
from grasp_planner.robot.presets import Driver, RobotPreset
from grasp_planner.world import Body, BodyState, Hold, World
from grasp_planner.world.finger_grip import FingerGrip

KINDS: list[Kind] = []


def _kind(tag: str, of: type, get: dict | None = None, /, **fields: Codec) -> Kind:
    KINDS.append(Kind(tag, of, fields, get or {}))
    return KINDS[-1]


_POSE, _VECTOR, _POINTS, _ANY_NUMBER = shaped(4, 4), shaped(3), shaped(-1, 3), optional(NUMBER)

_SHAPE = one_of(
    _kind("box", Box, {"size": lambda box: box.extents}, size=_VECTOR),
    _kind("sphere", Sphere, radius=NUMBER),
    _kind("cylinder", Cylinder, radius=NUMBER, length=NUMBER),
    _kind(
        "mesh",
        Mesh,
        {"vertices": lambda mesh: mesh.as_given[0], "faces": lambda mesh: mesh.as_given[1]},
        vertices=_POINTS,
        faces=ARRAY,
    ),
    _kind("cloud", PointCloud, points=_POINTS, normals=optional(_POINTS), viewpoint=optional(_VECTOR)),
)
_CONTACTS = many(
    one_of(
        _kind(
            "contact",
            Contact,
            vertices=_POINTS,
            normal=_VECTOR,
            model=optional(TEXT),
            friction=NUMBER,
            torsion=NUMBER,
            radius=NUMBER,
            preload=NUMBER,
        )
    )
)
_FINGERS = optional(
    one_of(
        _kind(
            "finger_grip",
            FingerGrip,
            open_posture=shaped(-1),
            closed_posture=shaped(-1),
            forces=shaped(2),
            squeezes=shaped(2, -1),
            torque_rows=shaped(-1, -1, 6),
        )
    )
)
_HOLD = _kind(
    "hold",
    Hold,
    contacts=_CONTACTS,
    width=NUMBER,
    opening=NUMBER,
    grip_force=NUMBER,
    mass=NUMBER,
    p_OM=_VECTOR,
    X_WO_picked=_POSE,
    contact_depth=NUMBER,
    stays=FLAG,
    owner=TEXT,
    fingers=_FINGERS,
)
_PLACED = {"name": TEXT, "shape": _SHAPE, "X_WO": _POSE}
_STATE = choice(dict(zip(("fixed", "free", "held", "attached"), BodyState, strict=True)))
_OBSTACLE = one_of(
    _kind("obstacle", Obstacle, **_PLACED),
    _kind(
        "body",
        Body,
        **_PLACED,
        state=_STATE,
        owner=TEXT,
        hold=optional(one_of(_HOLD)),
        link=TEXT,
        touch_links=many(TEXT),
    ),
)
_WORLD = _kind(
    "world", World, {"obstacles": lambda world: world.bodies}, obstacles=many(_OBSTACLE), version=COUNT
)

_GRASP = _kind(
    "grasp",
    Grasp,
    X_OG=_POSE,
    width=NUMBER,
    opening=NUMBER,
    contacts=_CONTACTS,
    contact_wrenches=shaped(-1, 6),
    required_force=NUMBER,
    robustness=NUMBER,
    quality=NUMBER,
    fingers=_FINGERS,
)
_GIVEN_GRASP = one_of(
    _GRASP,
    _kind("hand_pose", HandPose, X_OG=_POSE, opening=NUMBER, posture=optional(shaped(-1))),
    _kind("contact_set", Candidate, id=TEXT, contacts=_CONTACTS),
)
_PROPOSAL = _kind(
    "grasp_plan",
    GraspPlan,
    grasps=many(one_of(_GRASP)),
    rejected=named(COUNT),
    warnings=many(TEXT),
    candidates=COUNT,
    nearest_miss=TEXT,
)

_STRAIGHT = one_of(_kind("straight", Straight, direction=optional(_VECTOR), distance=_ANY_NUMBER))
_GOAL = {"obstacles": many(_OBSTACLE), "approach": _STRAIGHT, "retreat": _STRAIGHT}
_GOAL |= {
    "speed": _ANY_NUMBER,
    "clearance": _ANY_NUMBER,
    "safety_factor": _ANY_NUMBER,
    "max_force": _ANY_NUMBER,
}
_PATTERN = _kind("pallet", PalletPattern, rows=COUNT, columns=COUNT, layers=COUNT, gap=NUMBER, alternate=FLAG)
_PLACE = _kind(
    "place",
    Place,
    **_GOAL,
    X_WO=optional(_POSE),
    surface=TEXT,
    region=optional(_OBSTACLE),
    allow_turn=FLAG,
    allow_drop=FLAG,
    insert=FLAG,
    allow_regrasp=FLAG,
    pattern=optional(one_of(_PATTERN)),
)
_GRIP = {"friction": _ANY_NUMBER, "max_grip_force": _ANY_NUMBER, "body": TEXT}
_PICK = _GOAL | _GRIP | {"shape": _SHAPE, "mass": NUMBER, "X_WO": _POSE, "center_of_mass": optional(_VECTOR)}
_PICK |= {"grasps": many(_GIVEN_GRASP), "proposal": optional(one_of(_PROPOSAL)), "mass_is_assumed": FLAG}
_PICK |= {"place_hint": optional(one_of(_PLACE)), "allow_push": FLAG, "failed_pushes": many(_VECTOR)}
_ANY_GOAL = one_of(
    _PLACE,
    _kind(
        "move_to",
        MoveTo,
        **_GOAL,
        named=TEXT,
        joints=optional(shaped(-1)),
        X_WG=optional(_POSE),
        until_contact=FLAG,
    ),
    _kind("pick", Pick, **_PICK),
    _kind(
        "pick_place",
        PickGoal,
        **_PICK,
        X_WO_placed=_POSE,
        allow_turn=FLAG,
        allow_drop=FLAG,
        insert=FLAG,
        allow_regrasp=FLAG,
        place_approach=_STRAIGHT,
        place_retreat=_STRAIGHT,
    ),
    _kind("open_hand", OpenHand, **_GOAL, allow_drop=FLAG),
    _kind("close_hand", CloseHand, **_GOAL, **_GRIP, mass=_ANY_NUMBER),
)

_SIGNAL = one_of(_kind("signal", Signal, type=TEXT, name=TEXT, pin=COUNT))
_SECTION = one_of(_kind("section", Section, radius=NUMBER, start=NUMBER, end=NUMBER))
_HAND = one_of(
    _kind(
        "parallel_jaw",
        Gripper,
        name=TEXT,
        min_force=NUMBER,
        max_force=NUMBER,
        speed=NUMBER,
        pad_size=many(NUMBER),
        pad_friction=NUMBER,
        X_MG=_POSE,
        joint=TEXT,
        joint_states_topic=TEXT,
        action=TEXT,
        action_type=TEXT,
        effort_range=optional(many(NUMBER)),
        stroke=_POINTS,
        open_boxes=shaped(-1, 2, 3),
        box_motion=shaped(-1),
    ),
    _kind(
        "suction_cup",
        SuctionCup,
        name=TEXT,
        radius=NUMBER,
        vacuum=NUMBER,
        lip_friction=NUMBER,
        stroke=NUMBER,
        response_time=NUMBER,
        X_MG=_POSE,
        body=many(_SECTION),
        valve=_SIGNAL,
        part_present=optional(_SIGNAL),
    ),
    _kind(
        "fingers",
        FingerHand,
        {"urdf": lambda hand: dataclasses.replace(hand.urdf, stored=hand.description)},
        name=TEXT,
        motors=many(TEXT),
        fingertips=many(TEXT),
        **dict.fromkeys(("open", "closed", "max_torque", "stiffness", "damping"), shaped(-1)),
        min_force=NUMBER,
        max_force=NUMBER,
        tip_friction=NUMBER,
        urdf=one_of(_kind("finger_urdf", FingerUrdf, X_MR=_POSE, prefix=TEXT, stored=TEXT)),
        driver=one_of(_kind("finger_driver", FingerDriver, command_topic=TEXT)),
    ),
)
_ROBOT = _kind(
    "robot",
    RobotPreset,
    name=TEXT,
    joints=many(TEXT),
    base_frame=TEXT,
    flange_frame=TEXT,
    home=shaped(-1),
    driver=options_of(Driver),
    X_FM=_POSE,
    mounted_gripper=optional(_HAND),
    postures=named(shaped(-1)),
    allowed_pairs=many(many(TEXT)),
)

RECORD = {
    "release": TEXT,
    "ending": TEXT,
    "result": TEXT,
    "robot": one_of(_ROBOT),
    "world": one_of(_WORLD),
    "positions": named(NUMBER),
    "least_force": NUMBER,
    "goal": _ANY_GOAL,
    "failed": many(one_of(_GRASP)),
    "options": options_of(PickOptions),
}
