"""Pictures of grasps, in the world's axes about the object's centre of mass."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from grasp_planner import spatial
from grasp_planner.errors import needs_extra
from grasp_planner.geometry import Mesh, Obstacle, Primitive, Surface
from grasp_planner.grasping import GraspPlan
from grasp_planner.mechanics import Contact, Load
from grasp_planner.plots import sketch
from grasp_planner.plots.saving import save_figure
from grasp_planner.robot.hands import Hand
from grasp_planner.spatial import Array

with needs_extra("plot"):
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure
    from mpl_toolkits.mplot3d import Axes3D
    from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

_MOST_REASONS = 4
_TITLE_WIDTH = 70  # characters
_MOST_FACES, _MOST_POINTS = 40_000, 8_000
_LINE_WIDTHS = {"forces": 2.2, "weight": 2.2, "contacts": 2.2, "other grasps": 1.0}


def plot_contacts(
    path: str | Path, contacts: Sequence[Contact], contact_wrenches: Array, load: Load, title: str
) -> None:
    """One grasp with its cones and forces. The hull of its contacts stands in for the object."""
    figure = Figure(figsize=(7.5, 6.5))
    view = _View(figure, (0, 1), load, title)
    corners = np.vstack([load.center_of_mass, *(contact.vertices for contact in contacts)])
    view.hull(corners)
    view.contacts(contacts, contact_wrenches, load)
    view.frame()
    _save(figure, path)


def plot_plan(
    path: str | Path,
    surface: Surface,
    plan: GraspPlan,
    gripper: Hand,
    load: Load,
    obstacles: Sequence[Obstacle] = (),
    refusal: str = "",
) -> None:
    """The best grasp's contacts, its gripper, and every grasp; or else some rejected ones, by reason.

    `obstacles` are in the object's frame. `refusal` says why no pick came of the plan.
    """
    figure, best = Figure(figsize=(14, 5.4)), plan.grasps[0] if plan.grasps else None
    rejected = [] if best else list(sketch.rejected_lines(plan, gripper))[:_MOST_REASONS]
    titles = [textwrap.fill(label, 36) for label, _, _ in rejected] or ["No grasp"]
    figure.text(
        0.01,
        0.98,
        textwrap.fill((refusal or ("" if best else plan.summary))[:340], 180),
        va="top",
        parse_math=False,
        size=10,
    )
    if best:
        titles = [
            f"Best grasp: {best.required_force:.3g} N of grip force",
            f"Its gripper, closed to {best.width * 1000:.1f} mm",
            f"All {len(plan.grasps)} grasps, open",
        ]
    views = [_View(figure, (i, len(titles)), load, title) for i, title in enumerate(titles)]
    if best:
        forks = np.array(
            [sketch.fork_lines(gripper, grasp.X_OG, grasp.open_posture) for grasp in plan.grasps]
        )
        views[0].contacts(best.contacts, best.contact_wrenches, load)
        views[1].lines("gripper", sketch.gripper_lines(gripper, best.X_OG, best.closed_posture))
        views[2].lines("other grasps", forks[1:].reshape(-1, 2, 3))
        views[2].lines("gripper", forks[0], width=2.5)
    for view, (_, color, segments) in zip(views, rejected, strict=False):
        view.lines("_rejected", segments, 1.0, color)  # the underscore keeps it out of the legend
    for view in views:
        view.surface(surface)
        view.frame(obstacles)
        if best:
            view.look_across(best.X_OG[:3, 1])
    _save(figure, path)


class _View:
    """Takes the object's frame in metres, and draws millimetres from the centre of mass, with z up."""

    def __init__(self, figure: Figure, place: tuple[int, int], load: Load, title: str) -> None:
        column, columns = place
        self.axes = Axes3D(
            figure,
            (column / columns, 0.1, 0.96 / columns, 0.74),
            computed_zorder=False,
            proj_type="ortho",
        )
        figure.add_axes(self.axes)
        self.axes.set(xlabel="x (mm)", ylabel="y (mm)", zlabel="z (mm)")
        # Matplotlib's own wrapping reads dollars as mathematics, even with parse_math off.
        self.axes.set_title(
            "\n".join(textwrap.fill(line, _TITLE_WIDTH) for line in title.splitlines()), parse_math=False
        )
        self.axes.view_init(elev=22, azim=-60)
        self._to_picture, self._origin = 1000 * load.R_WO.T, load.center_of_mass
        self._drawn: list[Array] = []

    def look_across(self, direction: Array) -> None:
        """From nearly at right angles to it, but never along an axis, whose labels would pile up."""
        x, y, _ = direction @ self._to_picture
        quadrant, rest = divmod(np.degrees(np.arctan2(y, x)) - 90, 90)
        self.axes.view_init(elev=22, azim=90 * quadrant + np.clip(rest, 25, 65))

    def lines(self, name: str, segments: Array, width: float | None = None, color: str = "") -> None:
        if len(segments):
            style = {
                "colors": color or sketch.COLORS[name],
                "linewidths": width or _LINE_WIDTHS.get(name, 0.7),
            }
            self.axes.add_collection3d(Line3DCollection(self._place(segments), label=name, zorder=3, **style))

    def contacts(self, contacts: Sequence[Contact], wrenches: Array, load: Load) -> None:
        for name, segments in sketch.contact_lines(contacts, wrenches).items():
            self.lines(name, segments)
        positions = self._place(np.array([contact.position for contact in contacts]))
        self.axes.scatter(*positions.T, color=sketch.COLORS["contacts"], depthshade=False, zorder=4)
        weight, length = load.cases()[0, :3], 2 * sketch.glyph_length(contacts)
        newtons = np.linalg.norm([weight, *np.nan_to_num(wrenches)[:, :3]], axis=1)
        arrow = weight * length / max(newtons[0], 1e-12)
        self.lines("weight", sketch.arrow_lines(load.center_of_mass, arrow))
        notes = [f"load: {newtons[0]:.3g} N", "forces: " + ", ".join(f"{f:.3g}" for f in newtons[1:9]) + " N"]
        self.axes.text2D(0.5, 0.97, "; ".join(notes), transform=self.axes.transAxes, ha="center")

    def surface(self, surface: Surface) -> None:
        mesh = surface.mesh if isinstance(surface, Primitive) else surface
        if isinstance(mesh, Mesh) and len(mesh.faces) <= _MOST_FACES:
            self._faces(mesh.vertices[mesh.faces], alpha=1.0)
            return
        points = surface.sample(max(surface.extents.max(), 1e-6) / 100).points
        points = self._place(points[:: len(points) // _MOST_POINTS + 1])
        self.axes.scatter(*points.T, s=2, color="#6b655b", linewidths=0, zorder=2)

    def hull(self, points: Array) -> None:
        try:
            self._faces(points[ConvexHull(points).simplices], alpha=0.25)
        except QhullError:  # flat, so join each contact to the centre of mass
            self.lines("object", np.stack([np.broadcast_to(points[0], points.shape), points], axis=1), 3.0)

    def frame(self, obstacles: Sequence[Obstacle] = ()) -> None:
        """Fit a cube to what is drawn, and fill in the obstacles within it."""
        drawn = np.vstack(self._drawn)
        middle, half = (drawn.min(axis=0) + drawn.max(axis=0)) / 2, max(0.55 * np.ptp(drawn, axis=0).max(), 1)
        p_OM = np.linalg.solve(self._to_picture.T, middle) + self._origin
        for obstacle in obstacles:
            p_BM = spatial.transform_points(spatial.invert(obstacle.X_WO), p_OM)
            within = np.array([p_BM - half / 500, p_BM + half / 500])
            near = obstacle.shape.sample(half / 15_000, within).points
            near = (spatial.transform_points(obstacle.X_WO, near) - self._origin) @ self._to_picture
            near = near[(np.abs(near - middle) <= half).all(axis=1)]
            self.axes.scatter(*near.T, s=3, color="#c9c9c9", linewidths=0, depthshade=False, zorder=1)
        limits = np.column_stack([middle - half, middle + half])
        self.axes.set(xlim=limits[0], ylim=limits[1], zlim=limits[2])
        self.axes.set_box_aspect((1, 1, 1), zoom=0.88)
        self.axes.locator_params(nbins=5)
        self.axes.grid(False)

    def _faces(self, triangles: Array, alpha: float) -> None:
        corners = self._place(triangles)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        light = np.abs(normals @ [0.3, -0.6, 0.74]) / np.maximum(np.linalg.norm(normals, axis=1), 1e-12)
        shades = np.outer(0.6 + 0.4 * light, [0.87, 0.84, 0.79]).clip(0, 1)
        self.axes.add_collection3d(
            Poly3DCollection(corners, facecolors=shades, alpha=alpha, antialiased=False, zorder=2)
        )

    def _place(self, p_O: Array) -> Array:
        placed = np.atleast_2d(p_O - self._origin) @ self._to_picture
        self._drawn.append(placed.reshape(-1, 3))
        return placed


def _save(figure: Figure, path: str | Path) -> None:
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        entries |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    if entries:
        figure.legend(
            list(entries.values()),
            list(entries),
            loc="lower center",
            ncols=7,
            frameon=False,
        )
    save_figure(figure, path)
