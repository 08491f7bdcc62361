"""What planning returns."""

import dataclasses
import enum
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grasp_planner.mechanics import Contact
from grasp_planner.spatial import Array
from grasp_planner.world.finger_grip import FingerGrip, Postures

HALF_TURN = np.diag([-1.0, -1.0, 1.0, 1.0])


class Rejection(enum.StrEnum):
    """Why a candidate was dropped, in the order of the checks."""

    NOT_A_PAIR = "not_a_pair"
    TOO_WIDE = "too_wide"
    TOO_THIN = "too_thin"
    OUTSIDE_CONE = "outside_approach_cone"
    NO_SEAL = "no_seal"
    TOO_CURVED = "too_curved"
    TOO_ROUGH = "too_rough"
    HITS_OBSTACLE = "hits_obstacle"
    HITS_OBJECT = "hits_object"
    NO_CONTACT = "no_contact"
    SLIPS = "slips"
    TOO_HEAVY = "too_heavy"
    SOLVER_FAILED = "solver_failed"
    UNREACHABLE = "unreachable"
    DOUBTFUL = "doubtful"
    FAILED_BEFORE = "failed_before"
    HITS_UNSEEN = "hits_unseen"

    @property
    def meaning(self) -> str:
        """What such candidates did, as in "hit the table or an obstacle"."""
        return _MEANINGS[self]


_MEANINGS = {
    Rejection.NOT_A_PAIR: "had other than a jaw's two contacts, or a cup's one",
    Rejection.TOO_WIDE: "found no opposite face within the gripper's opening",
    Rejection.TOO_THIN: "were too thin for the fingers, which cannot reach beneath it",
    Rejection.OUTSIDE_CONE: "had no approach inside the cone",
    Rejection.NO_SEAL: "could not seal, with the lip over an edge or a hole",
    Rejection.TOO_CURVED: "were too curved to seal on",
    Rejection.TOO_ROUGH: "were too rough to seal on",
    Rejection.HITS_OBSTACLE: "hit the table or an obstacle",
    Rejection.HITS_OBJECT: "hit the object on the way in",
    Rejection.NO_CONTACT: "closed on nothing",
    Rejection.SLIPS: "slipped at any force",
    Rejection.TOO_HEAVY: "were too heavy, and needed more than the force limit",
    Rejection.SOLVER_FAILED: "broke the solver",
    Rejection.UNREACHABLE: "were out of the arm's reach",
    Rejection.DOUBTFUL: "were too likely to fail",
    Rejection.FAILED_BEFORE: "were like a grasp that failed",
    Rejection.HITS_UNSEEN: "entered unseen space that is likely solid",
}
_ANOTHER_SIDE = "Turn the object to another side, or use another hand"
_REMEDIES = {
    Rejection.NOT_A_PAIR: "Give two contacts for a jaw, or one for a cup",
    Rejection.TOO_WIDE: "Use a wider jaw or a suction cup",
    Rejection.TOO_THIN: "Use a suction cup, or let the object overhang an edge",
    Rejection.OUTSIDE_CONE: "Widen approach_angle",
    Rejection.HITS_OBSTACLE: "Make room round the object, or set allow_push",
    Rejection.NO_CONTACT: "Check the object's pose and its units",
    Rejection.SLIPS: "Check the friction and the centre of mass",
    Rejection.TOO_HEAVY: "Check the mass and the friction, or allow more grip force",
    Rejection.UNREACHABLE: "Move the object to where the arm can reach it",
    Rejection.HITS_UNSEEN: "Look from another side",
}


def deciding_rejection(counts: dict[str, int]) -> Rejection:
    """The last check that any candidate reached. A few that pinch a wide object's corners do not count."""
    last = Rejection([*counts][-1])
    is_stray = last in (Rejection.SLIPS, Rejection.NO_CONTACT, Rejection.HITS_OBJECT)
    return Rejection.TOO_WIDE if is_stray and counts[last] < counts.get(Rejection.TOO_WIDE, 0) else last


@dataclass(frozen=True, eq=False)
class Grasp(Postures):
    X_OG: Array
    """The grasp frame in the object's frame: +z approaches, y closes."""
    width: float
    """m between the closed pads, or a cup's diameter."""
    opening: float
    """To approach with. Collisions were checked at this opening, and from it to `width`."""
    contacts: list[Contact]
    """One for each pad, each link that touches, or the cup, in the object's frame."""
    contact_wrenches: Array
    """A row for each contact, which hold the weight: in the object's axes, about the contact's position."""
    required_force: float
    """N on each pad, or of vacuum force, to hold the object still."""
    robustness: float
    """The chance that the pick succeeds at the force limit, under the uncertainties of `PlanOptions`."""
    quality: float
    """From 0 to 1. It is about `robustness`, and breaks its ties."""
    fingers: FingerGrip | None = None
    """The postures of a hand that has fingers, and the limits of its motors."""

    def twin(self) -> "Grasp":
        """The same grasp with the hand turned half-way about its approach. Fingers have none but itself."""
        return self if self.fingers else dataclasses.replace(self, X_OG=self.X_OG @ HALF_TURN)


@dataclass(frozen=True, eq=False)
class HandPose:
    """A grasp as a detector gives it: only where the hand goes."""

    X_OG: Array
    opening: float = 0.0
    """m to close from. Zero: the widest at which the hand is free of the object."""
    posture: Array | None = None
    """rad: where a hand with fingers is expected to have them on the object."""


@dataclass(frozen=True, eq=False)
class GraspCheck:
    grasp: Grasp | None
    """None unless the hand fits, and some force holds the object."""
    rejection: Rejection | None

    @property
    def feasible(self) -> bool:
        return self.rejection is None

    @property
    def reason(self) -> str:
        words = "it " + _MEANINGS[self.rejection].replace("were", "was") if self.rejection else "it holds"
        if self.grasp is None:
            return words
        where = {"suction": "of vacuum force", "pad": "on each pad"}.get(
            self.grasp.contacts[0].model or "", "of grip"
        )
        return f"{words}, with {self.grasp.required_force:.3g} N {where}"


@dataclass(frozen=True, eq=False)
class GraspPlan:
    grasps: list[Grasp]
    """Feasible, unlike each other, and best first."""
    rejected: dict[str, int]
    """How many candidates each `Rejection` dropped. Reasons that dropped none are left out."""
    warnings: list[str]
    candidates: int
    """How many were tried."""
    examples: dict[str, Array] = dataclasses.field(default_factory=dict, kw_only=True)
    """For some reasons, the `X_OG` of a few candidates that it dropped."""
    nearest_miss: str = dataclasses.field(default="", kw_only=True)
    """With no grasp: by how much the best candidate failed, in figures, where that is known."""

    @classmethod
    def of_checks(cls, checks: Sequence[GraspCheck]) -> "GraspPlan":
        """With the feasible grasps in their given order."""
        counts = Counter(check.rejection for check in checks)
        rejected = {reason.value: counts[reason] for reason in Rejection if counts[reason]}
        return cls([c.grasp for c in checks if c.grasp and c.feasible], rejected, [], len(checks))

    def without_doubtful(self, least_robustness: float) -> "GraspPlan":
        """Less robust grasps are counted among the rejected."""
        kept = [grasp for grasp in self.grasps if grasp.robustness >= least_robustness]
        counts = Counter(self.rejected) + Counter({Rejection.DOUBTFUL.value: len(self.grasps) - len(kept)})
        rejected = {reason.value: counts[reason] for reason in Rejection if counts[reason]}
        return dataclasses.replace(self, grasps=kept, rejected=rejected)

    @property
    def summary(self) -> str:
        """The result in one sentence, or for an empty one: its cause, a remedy, and the counts."""
        counts = reversed(self.rejected.items())
        reasons = ", ".join(f"{count:,} {_MEANINGS[Rejection(reason)]}" for reason, count in counts)
        found = {0: "no grasp", 1: "1 grasp"}.get(len(self.grasps), f"{len(self.grasps)} grasps")
        words = f"{found} from {self.candidates:,} candidates" + (f"; {reasons}" if reasons else "")
        if self.grasps or not self.rejected:
            return words
        last = deciding_rejection(self.rejected)
        cause = self.nearest_miss or f"the best candidates {last.meaning}"
        return f"{cause}. {_REMEDIES.get(last, _ANOTHER_SIDE)} ({words})"
