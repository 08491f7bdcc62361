"""Conversions either work or raise our own error."""

import numpy as np
from geometry_msgs.msg import Point, Vector3, Wrench
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytest import approx
from support.random_grasps import mixed_grasp

from grasp_planner import msg
from grasp_planner.mechanics import ForceOutcome, Load, ScoreOptions, score_batch
from grasp_planner.mechanics.distribution import distribute
from grasp_planner.mechanics.models import MODELS
from grasp_planner.ros.convert import contacts as messages
from grasp_planner.srv import ScoreGraspBatch

DEFAULTS = messages.LoadDefaults()
# Mostly ordinary, so that many examples get past the checks and reach the solvers.
numbers = st.integers(0, 39).flatmap(lambda roll: st.floats(0.01, 1) if roll else st.floats())
points, vectors = (st.builds(kind, x=numbers, y=numbers, z=numbers) for kind in (Point, Vector3))
wrenches = st.builds(Wrench, force=vectors, torque=vectors)
contacts = st.builds(
    msg.Contact,
    position=points,
    normal=vectors,
    model=st.sampled_from(["", "soft", "SOFT_ELLIPTIC", "?", *MODELS]),
    friction=numbers,
    torsion=numbers,
)
loads = st.builds(msg.Load, mass=numbers, center_of_mass=points, radius=numbers, wrench=wrenches)
shares = st.builds(msg.ContactShare, preferred=wrenches, weight=numbers, min_normal_force=numbers)
PINCH = [msg.Contact(position=Point(x=0.05 * x), normal=Vector3(x=-x), model="soft") for x in (-1.0, 1.0)]


def test_contacts_and_loads_survive_the_round_trip():
    for contact in (c for seed in range(10) for c in mixed_grasp(np.random.default_rng(seed))):
        back = messages.contact_from_message(messages.contact_to_message(contact))
        assert all(vars(back)[name] == approx(value) for name, value in vars(contact).items())
    load = Load(
        2, (0, 0.1, 0), wrench=np.arange(6), task_wrenches=np.eye(6), accelerations=np.eye(3), radius=0.2
    )
    back = messages.load_from_message(messages.load_to_message(load), np.eye(4), DEFAULTS)
    assert all(vars(back)[name] == approx(value) for name, value in vars(load).items())


def test_the_outcomes_match_the_messages_constants():
    assert all(getattr(msg.ScoredGrasp, outcome.name) == outcome for outcome in ForceOutcome)


def test_a_message_with_no_mass_takes_the_parameters_object():
    defaults = messages.LoadDefaults(mass=2, center_of_mass=(0, 0, 1))
    loads = [messages.load_from_message(msg.Load(mass=mass), np.eye(4), defaults) for mass in (0.0, 3.0)]
    assert [(load.mass, load.center_of_mass[2]) for load in loads] == [(2, 1), (3, 0)]


@settings(max_examples=150)
@given(st.lists(contacts, max_size=2), loads, shares, numbers)
@example(PINCH, msg.Load(mass=0.5), msg.ContactShare(weight=1.0), 20.0)
def test_any_nested_request_is_answered_or_refused(may_refuse, grasp, load, share, limit):
    with may_refuse(unless=grasp is PINCH):
        options = messages.options_from_message(msg.ScoreSettings(max_normal_force=limit), ScoreOptions())
        batch = messages.batch_from_contacts([grasp], "medium")
        load = messages.load_from_message(load, np.eye(4), DEFAULTS)
        (verdict,) = score_batch(batch, load, options).verdicts(["only"])
        assert messages.verdict_to_message(verdict, batch.contacts(0)).outcome != ForceOutcome.SOLVER_FAILED
        assert distribute(batch.contacts(0), load, [messages.share_from_message(share)] * len(grasp)).reason


@settings(max_examples=150)
@given(st.data(), st.integers(0, 3))
def test_any_flat_request_is_answered_or_refused(may_refuse, data, count):
    def some(values, size):
        return data.draw(st.lists(values, min_size=size, max_size=size) | st.lists(values, max_size=2))

    counts = st.sampled_from([1, 1, 1, 0, 2, 2**32 - 1])
    request = ScoreGraspBatch.Request(
        points=some(numbers, 3 * count),
        normals=some(numbers, 3 * count),
        contact_counts=some(counts, count),
        vertex_counts=some(counts, 0),
        friction=some(numbers, count),
    )
    is_whole = len(request.points) == len(request.normals) == 3 * len(request.friction) == 3 * count > 0
    is_plain = list(request.contact_counts) == [1] * count and not request.vertex_counts
    is_ordinary = all(0.01 <= x <= 1 for x in (*request.points, *request.normals, *request.friction))
    with may_refuse(unless=is_whole and is_plain and is_ordinary):
        assert not np.isnan(score_batch(messages.batch_from_arrays(request, "high"), Load(1)).epsilon).any()
