"""One world for several arms. To each, its own load is held, and another's rides on that one's flange."""

import dataclasses

from grasp_planner.spatial import Array
from grasp_planner.world.body import Body, BodyState
from grasp_planner.world.edit import HAND, Edit, Key
from grasp_planner.world.world import World


class ArmsView:
    """Of the arm of that name. `X_FG` is its grasp frame in the link `flange`, if it is to grip anything."""

    def __init__(self, arm: str, flange: str = "", X_FG: Array | None = None) -> None:
        self._owner, self._flange, self._X_FG = f"{HAND}:{arm}", flange, X_FG
        self._last: tuple[World | None, World] = None, World()

    def shared(self, edit: Edit) -> Edit:
        """This arm's change, as the shared world takes it."""

        def owner(own: str) -> str:
            return self._owner if own == HAND else own

        added = [dataclasses.replace(body, owner=self._owner) if body.is_held else body for body in edit.add]
        riding = [
            Body(
                body.name,
                body.shape,
                self._X_FG @ body.X_WO,
                BodyState.ATTACHED,
                self._owner,
                link=self._flange,
            )
            for body in edit.add
            if body.is_held and self._X_FG is not None
        ]
        return dataclasses.replace(
            edit,
            clear=frozenset(map(owner, edit.clear)),
            remove=tuple(Key(owner(key.owner), key.name) for key in edit.remove),
            add=(*added, *riding),
        )

    def own(self, shared: World) -> World:
        """The same object for as long as `shared` is."""
        if (last := self._last)[0] is not shared:
            mine = [body for body in shared.bodies if body.owner == self._owner]
            rest = [body for body in shared.bodies if not body.is_held and body not in mine]
            held = [dataclasses.replace(body, owner=HAND) for body in mine if body.is_held]
            self._last = last = shared, World([*rest, *held], shared.version)
        return last[1]
