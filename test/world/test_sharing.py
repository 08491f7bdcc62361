"""The world as a value, and as the owner and its followers share it through restarts."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.world import Body, BodyState, Hold, World
from grasp_planner.world.edit import HAND, Edit
from grasp_planner.world.overlay import Overlay
from grasp_planner.world.sharing import Ledger, Replica


def box(name, x=0.0):
    return Obstacle(name, Box([0.1] * 3), spatial.pose([x, 0, 0]))


def held(name):
    hold = Hold(
        contacts=(),
        width=0.1,
        opening=0.1,
        grip_force=1,
        mass=1,
        p_OM=np.zeros(3),
        X_WO_picked=np.eye(4),
        stays=True,
    )
    return Body(name, Box([0.1] * 3), np.eye(4), BodyState.HELD, HAND, hold)


def places(world):
    return sorted((body.name, body.X_WO[0, 3]) for body in world.bodies)


def exchange(ledger, *replicas):
    for replica in replicas * 2:
        replica.hear(ledger.state)
        if replica.lost:
            ledger.restore(replica.lost.history, replica.lost.world.version, replica.lost.as_edit())
        if edit := replica.unsent:
            ledger.apply(edit)
            replica.note_done(edit, ledger.state.history, ledger.state.world.version)
        replica.hear(ledger.state)


def test_a_change_leaves_the_old_world_as_it_was():
    first = World([box("table")])
    second = first.adding(box("table", 1)).without(first.body("table"))
    assert (places(first), places(second), second.version) == ([("table", 0)], [("table", 1)], 2)
    with pytest.raises(ValueError, match="read-only"):
        first.body("table").X_WO[0, 3] = 1


def test_bodies_that_share_a_name_all_stand_and_go_together():
    ledger = Ledger([], "a")
    ledger.update(False, [], [box("leg", 1), box("leg", 2)])
    assert places(ledger.state.world) == [("leg", 1), ("leg", 2)]
    with pytest.raises(InputError, match="2 bodies are named 'leg'"):
        ledger.state.world.body("leg")
    ledger.update(False, ["leg"], [])
    assert not ledger.state.world.bodies


def test_a_goals_obstacle_hides_no_body_of_its_name():
    assert places(Overlay((box("table", 1),)).over(World([box("table")]))) == [("table", 0), ("table", 1)]


def test_a_refused_update_changes_nothing_and_the_held_body_is_not_replaced_or_cleared():
    ledger = Ledger([box("table")], "a")
    ledger.apply(Edit(add=(held("part"),)))
    before = ledger.state
    for remove, add, message in ((["tabel"], [], "did you mean 'table'"), ([], [box("part")], "in the hand")):
        with pytest.raises(InputError, match=message):
            ledger.update(True, remove, add)
    assert ledger.state is before
    ledger.update(True, [], [])
    assert [body.name for body in ledger.state.world.bodies] == ["part"]


def test_a_follower_keeps_what_it_knew_from_the_moment_that_a_new_owner_speaks():
    ledger, replica = Ledger([box("table"), box("door")], "a"), Replica()
    ledger.update(False, ["door"], [box("post")])
    ledger.apply(Edit(paused=True))
    exchange(ledger, replica)
    replica.hear(Ledger([box("table"), box("door")], "b").state)
    assert (places(replica.world), replica.paused) == ([("post", 0), ("table", 0)], True)


@pytest.mark.parametrize("order", [1, -1])
def test_a_follower_that_missed_the_last_changes_cannot_undo_them(order):
    ledger, behind, current = Ledger([], "a"), Replica(), Replica()
    ledger.update(False, [], [box("door")])
    exchange(ledger, behind)
    ledger.update(False, ["door"], [box("post")])
    ledger.apply(Edit(paused=True))
    exchange(ledger, current)
    exchange(ledger := Ledger([], "b"), *(behind, current)[::order])
    for knower in (ledger.state, behind, current):
        assert (places(knower.world), knower.paused) == ([("post", 0)], True)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["add", "remove", "own", "pause", "owner", "follower"]), st.sampled_from("abc")
        )
    )
)
def test_nothing_is_lost_or_comes_back_whoever_restarts(events):
    scene, histories = [box("a", -1)], map(str, itertools.count())
    ledger, replicas = Ledger(scene, next(histories)), [Replica(), Replica()]
    given_by_user, own, paused = {"a": -1}, {}, False
    exchange(ledger, *replicas)
    for x, (event, name) in enumerate(events):
        if event == "owner":  # and a change reaches it before any follower does
            ledger = Ledger(scene, next(histories))
            replicas[0].hear(ledger.state)
            replicas[0].edit(Edit(add=(Body.of(box(name.upper(), x), "diff_ik"),)))
            own[name.upper()] = x
        elif event == "follower":
            replicas = [Replica(), replicas[0]]
        elif event == "add":
            ledger.update(False, [], [box(name, x)])
            given_by_user[name] = x
        elif event == "remove" and given_by_user.pop(name, None) is not None:
            ledger.update(False, [name], [])
        elif event == "own":
            replicas[1].edit(Edit(add=(Body.of(box(name.upper(), x), "diff_ik"),)))
            own[name.upper()] = x
        elif event == "pause":
            replicas[1].edit(Edit(paused=(paused := not paused)))
        exchange(ledger, *replicas)
        for knower in (ledger.state, *replicas):
            assert (places(knower.world), knower.paused) == (sorted((given_by_user | own).items()), paused)
