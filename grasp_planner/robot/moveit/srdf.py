"""An SRDF: groups of joints, named postures, and pairs of links that need no checking."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from grasp_planner import values
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.robot.urdf.macros import read_xml
from grasp_planner.robot.urdf.text import parse_urdf
from grasp_planner.robot.urdf.tree import LinkTree
from grasp_planner.spatial import Array


class Srdf:
    def __init__(self, path: Path, arguments: Mapping[str, str], package_dirs: Sequence[Path] = ()) -> None:
        self.path, text = path, read_xml(path, arguments, package_dirs)
        try:
            self._robot = parse_urdf(text)
            if self._robot.find("link") is not None:
                raise InputError("it has links, so it is a URDF")
        except InputError as error:
            raise InputError(f"{path}: {str(error).replace('the URDF', 'the SRDF')}") from None
        self._groups = {group.get("name", ""): group for group in self._robot.findall("group")}

    def postures(self, joints: Sequence[str]) -> dict[str, Array]:
        """Each `group_state` that places all of `joints`, both as its name and as `group/name`."""
        postures = {}
        for state in self._robot.findall("group_state"):
            name, given = state.get("name", ""), {j.get("name"): j.get("value") for j in state.iter("joint")}
            if given.keys() >= set(joints):
                try:
                    q = np.array([values.as_number(given[joint]) for joint in joints])
                except InputError as error:
                    raise InputError(f"{self.path}: group_state '{name}': {error}") from None
                postures[f"{state.get('group')}/{name}"] = q
                postures.setdefault(name, q)
        return postures

    def allowed_pairs(self, links: Collection[str]) -> tuple[tuple[str, str], ...]:
        """`links` are those against which `disable_default_collisions` applies."""
        lone = [element.get("link", "") for element in self._robot.findall("disable_default_collisions")]
        pairs = {(min(pair), max(pair)) for pair in itertools.product(lone, links)}
        pairs = pairs - self._pairs("enable_collisions") | self._pairs("disable_collisions")
        return tuple(sorted((a, b) for a, b in pairs if a and a != b))

    def arms(self, tree: LinkTree) -> dict[str, tuple[str, str]]:
        """The base and the tip of each group that is one chain, those that carry an end effector first."""
        tips = {e.get("parent_group"): e.get("parent_link", "") for e in self._robot.findall("end_effector")}
        hands = {element.get("group") for element in self._robot.findall("end_effector")} - tips.keys()
        arms = {}
        for name in sorted(
            self._groups.keys() - hands, key=lambda n: (n not in tips, [*self._groups].index(n))
        ):
            if ends := self._ends(name, tree):
                arms[name] = ends
        return arms

    def _ends(self, group: str, tree: LinkTree) -> tuple[str, str] | None:
        members = list(self._groups[group])
        links = [m.get("name", "") for m in members if m.tag == "link"]
        links += [tree.joints[m.attrib["name"]].child for m in members if m.get("name") in tree.joints]
        base = ""
        for chain in (member for member in members if member.tag == "chain"):
            base = chain.get("base_link", "")
            links.append(chain.get("tip_link", ""))
            for link in (base, links[-1]):
                if link not in tree.links:
                    raise InputError(
                        f"{self.path}: group '{group}': {unknown_name('link', link, tree.links)}"
                    )
        above = {link: tree.joints_above(link) for link in links if link in tree.links}
        tip = max(reversed(above), key=lambda link: len(above[link]), default=None)
        if not (tip and above[tip]) or any(above[tip][: len(joints)] != joints for joints in above.values()):
            return None
        first = min(filter(None, above.values()), key=len)[-1]
        return base or tree.joints[first].parent, tip

    def _pairs(self, tag: str) -> set[tuple[str, str]]:
        pairs = [(each.get("link1", ""), each.get("link2", "")) for each in self._robot.findall(tag)]
        return {(min(pair), max(pair)) for pair in pairs}
