"""A MoveIt configuration package, as the Setup Assistant writes it or as vendors lay it out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from grasp_planner.documents import Entry, read_document
from grasp_planner.errors import InputError
from grasp_planner.robot.urdf.packages import find_package


@dataclass(frozen=True)
class MoveItConfig:
    """Each method gives None for a file that the package lacks."""

    folder: Path
    package_dirs: Sequence[Path] = field(default=())

    def __post_init__(self) -> None:
        if not self.folder.is_dir():
            raise InputError(f"{self.folder}: is not a folder")
        if self.folder.resolve().name == "config":
            object.__setattr__(self, "folder", self.folder.resolve().parent)

    def urdf(self) -> tuple[Path, dict[str, str]]:
        """With its xacro arguments."""
        noted = self._noted("urdf")
        words = noted["xacro_args"].text().split() if "xacro_args" in noted else []
        arguments = dict(word.partition(":=")[::2] for word in words)
        if noted.keys() >= {"package", "relative_path"}:
            name = noted["package"].text()
            if package := find_package(
                name, [*self.package_dirs, self.folder, *self.folder.absolute().parents]
            ):
                return package / noted["relative_path"].text(), arguments
            raise InputError(
                f"{self.folder}: its URDF is in the package '{name}', which was not found; "
                "give its folder by --package-dir or package_dirs"
            )
        if path := self._only("URDF", "*/*.urdf.xacro", "*/*.urdf"):
            return path, arguments
        raise InputError(
            f"{self.folder}: has no URDF. Give that file as well: "
            "`check-robot URDF --moveit-config FOLDER`, or `model` in a preset"
        )

    def srdf(self) -> Path | None:
        if noted := self._noted("srdf").get("relative_path"):
            for path in (self.folder / noted.text(), self.folder / f"{noted.text()}.xacro"):
                if path.is_file():
                    return path
        return self._only("SRDF", "*/*.srdf", "*/*.srdf.xacro")

    def joint_limits(self) -> Path | None:
        return self._only("file of joint limits", "config/joint_limits.yaml", "config/*joint_limits.yaml")

    def controller(self, joints: Sequence[str]) -> tuple[str, list[str]] | None:
        """The trajectory controller of exactly those joints, and its order of them."""
        for path in sorted(self.folder.glob("config/*controllers.yaml")):
            top = read_document(path, allow_repeated_keys=True).raw
            listed = top.get("moveit_simple_controller_manager", top) if isinstance(top, dict) else None
            for name, each in listed.items() if isinstance(listed, dict) else ():
                is_trajectory = isinstance(each, dict) and each.get("type") == "FollowJointTrajectory"
                if is_trajectory and sorted(map(str, each.get("joints") or ())) == sorted(joints):
                    return name.lstrip("/"), each["joints"]
        return None

    def _noted(self, kind: str) -> dict[str, Entry]:
        """What the Setup Assistant wrote down. Under ROS 1 it wrote these keys in capitals."""
        if not (path := self.folder / ".setup_assistant").is_file():
            return {}
        document = read_document(path, allow_repeated_keys=True)
        for part in (part for top in document.named().values() for part in top.named().values()):
            if str(part.place[-1]).lower() == kind:
                return {key: value for key, value in part.named().items() if value.raw}
        return {}

    def _only(self, what: str, *patterns: str) -> Path | None:
        for pattern in patterns:
            found = [path for path in sorted(self.folder.glob(pattern)) if "macro" not in path.name]
            if len(found) > 1:
                names = ", ".join(path.name for path in found)
                raise InputError(f"{self.folder}: has more than one {what} ({names}); give the one to use")
            if found:
                return found[0]
        return None
