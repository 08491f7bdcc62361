"""One world in several processes: the owner's ledger, and each follower's replica. Neither holds a node.

Whichever restarts, nothing is lost. A follower hears the whole state again, and a new owner is given what
its followers knew.
"""

import dataclasses
from collections.abc import Sequence
from typing import TypeVar

from grasp_planner.errors import InputError, brief, unknown_name
from grasp_planner.geometry import Obstacle
from grasp_planner.world.body import Body
from grasp_planner.world.edit import HAND, SCENE, UPDATE, Edit, Key, WorldSnapshot
from grasp_planner.world.world import World

T = TypeVar("T")

_MOST_HISTORIES = 100


class Ledger:
    """`history` must differ for each start of the owner."""

    def __init__(self, scene: Sequence[Obstacle], history: str) -> None:
        self._scene = World(Body.of(obstacle, SCENE) for obstacle in scene)
        self._since_start = Edit()
        self._restored: dict[str, Edit] = {}
        self.state = WorldSnapshot(self._scene, history=history)

    def apply(self, edit: Edit) -> None:
        self._adopt(edit.applied_to(self.state.world), edit)
        self._since_start = self._since_start.then(edit)

    def restore(self, history: str, version: int, known: Edit) -> None:
        """Take in what a follower knew of an earlier history. Changes since this start stand.

        The first follower to speak may have missed that history's last changes, so a later version wins.
        """
        if version > self.state.continues.get(history, -1):
            restored, merged = _newest(self._restored | {history: known}), self._since_start
            for earlier in restored.values():
                merged = earlier.then(merged)
            self._adopt(merged.applied_to(self._scene), merged)
            continues = _newest({**self.state.continues, history: version})
            self._restored, self.state = restored, dataclasses.replace(self.state, continues=continues)

    def update(self, clear: bool, remove: Sequence[str], add: Sequence[Obstacle]) -> None:
        """A user's change, by name. Raises `InputError`, and then changes nothing."""
        bodies, held = self.state.world.bodies, self.state.world.held
        for name in remove:
            if all(body.name != name for body in bodies):
                raise unknown_name("body", name, dict.fromkeys(body.name for body in bodies[:50]))
        names = {*remove, *(obstacle.name for obstacle in add)}
        if held and held.hold and held.hold.stays and held.name in names - set(remove):
            raise InputError(
                f"{brief(held.name)} is in the hand; place it first, or remove it in this request"
            )
        gone = (
            b
            for b in bodies
            if (b.name in remove if b.owner.partition(":")[0] == HAND else clear or b.name in names)
        )
        added = tuple(Body(item.name, item.shape, item.X_WO, owner=UPDATE) for item in add)
        self.apply(Edit(remove=tuple(map(Key.of, gone)), add=added))

    def _adopt(self, world: World, edit: Edit) -> None:
        left = {body.name for body in world.bodies if body.owner == SCENE}
        self.state = dataclasses.replace(
            self.state,
            world=World(world.bodies, self.state.world.version + 1),
            paused=self.state.paused if edit.paused is None else edit.paused,
            speed_scale=self.state.speed_scale if edit.speed_scale is None else edit.speed_scale,
            removed_from_scene=tuple({body.name for body in self._scene.bodies} - left),
        )


class Replica:
    """The last state that was heard, under the follower's own changes until the owner has them."""

    def __init__(self) -> None:
        self.state: WorldSnapshot | None = None
        self.lost: WorldSnapshot | None = None  # of an earlier history, which the owner has yet to take in
        self.unsent: Edit | None = None
        self._pending: Edit | None = None
        self._done_at: tuple[str, int] | None = None
        self.world, self.paused = World(), False
        self.speed_scale: float | None = None

    def hear(self, state: WorldSnapshot) -> None:
        known = self.state
        if known and known.history != state.history:
            self.lost = self._merged(known)
            self.unsent, self._done_at = self._pending, None
        if self.lost and self.lost.world.version <= state.continues.get(self.lost.history, -1):
            self.lost = None
        self.state = state
        self._refresh()

    def edit(self, edit: Edit) -> None:
        """Raises `InputError`, and changes nothing, if there would be too many bodies."""
        edit.applied_to(self.world)
        self.unsent = self._pending = self._pending.then(edit) if self._pending else edit
        self._done_at = None
        self._refresh()

    def note_done(self, edit: Edit, history: str, version: int) -> None:
        """The owner has applied `edit`, which was `unsent`, and shows it from that version."""
        if edit is self._pending:
            self.unsent, self._done_at = None, (history, version)
            self._refresh()

    def _merged(self, state: WorldSnapshot) -> WorldSnapshot:
        if self.lost is None:
            return state
        known, fresh = self.lost.as_edit(), dataclasses.replace(state.as_edit(), paused=None)
        scene = World(body for body in state.world.bodies if body.owner == SCENE)
        removed = (*self.lost.removed_from_scene, *state.removed_from_scene)
        paused = self.lost.paused or state.paused
        world = World(known.then(fresh).applied_to(scene).bodies, state.world.version)
        return WorldSnapshot(world, paused, state.history, {}, removed, known.then(fresh).speed_scale)

    def _refresh(self) -> None:
        state, done = self._merged(self.state or WorldSnapshot()), self._done_at
        if self.state and done and done[0] == self.state.history and done[1] <= self.state.world.version:
            self._pending = self._done_at = None
        edit = self._pending or Edit()
        bodies = edit.applied_to(state.world).bodies
        if bodies != self.world.bodies:
            self.world = World(bodies, self.world.version + 1)
        self.paused = state.paused if edit.paused is None else edit.paused
        self.speed_scale = state.speed_scale if edit.speed_scale is None else edit.speed_scale


def _newest(by_history: dict[str, T]) -> dict[str, T]:
    return dict(list(by_history.items())[-_MOST_HISTORIES:])
