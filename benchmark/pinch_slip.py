"""The grip force at which a pinched block slips in MuJoCo, against the predicted required force.

    python benchmark/pinch_slip.py [--pinches 60] [--plot docs/images/pinch_slip.png]

Two fingers on slides press a free block with a constant force. The search for the force at which it slips
starts from the same wide bracket for every pinch, and never sees the prediction.

MuJoCo's round tips obey `soft_elliptic`. Its flat pads touch at their four corners, which are
therefore the vertices of the `pad` contacts.
"""

import argparse
import math
import sys
from dataclasses import dataclass

import mujoco
import numpy as np

from grasp_planner.mechanics import Contact, Load, required_force

HALF_WIDTH = 0.025  # m, of the block between the fingers
PAD = 0.01  # m: a round tip's radius, and half of a flat pad's side
SLIPPED = 0.001  # m that the centre of mass may drop in HOLD_TIME
HOLD_TIME = 0.5  # s
ALLOWED_ERROR = 0.05
# MuJoCo lifts a sliding contact in proportion to its speed. On a pad that sinks in by only micrometres, that
# moves the pressure to the fastest corners, which Coulomb's friction does not do.
SOFT_PAD = 0.04  # s: MuJoCo's time constant, with which a pad sinks in by tenths of a millimetre


@dataclass(frozen=True)
class Pinch:
    model: str
    mass: float
    friction: float
    torsion: float
    offset: float
    """Of the centre of mass from the line between the fingers, horizontally."""


def random_pinches(count, seed=0):
    """Round tips with torsional friction, and every third with flat pads. Every eighth is centred."""
    rng = np.random.default_rng(seed)
    return [
        Pinch(
            model="pad" if i % 3 == 2 else "soft_elliptic",
            mass=10 ** rng.uniform(-1.3, 0.3),
            friction=rng.uniform(0.2, 1.2),
            torsion=rng.uniform(0.003, 0.012),
            offset=rng.uniform(0.002, 0.04) * (i % 8 > 0),
        )
        for i in range(count)
    ]


def predicted_force(pinch):
    corners = [(-PAD, -PAD), (PAD, -PAD), (PAD, PAD), (-PAD, PAD)] if pinch.model == "pad" else [(0, 0)]
    contacts = [
        Contact(
            vertices=[(side * HALF_WIDTH, y, z) for y, z in corners],
            normal=(-side, 0, 0),
            model=pinch.model,
            friction=pinch.friction,
            torsion=pinch.torsion,
        )
        for side in (-1, 1)
    ]
    return required_force(contacts, Load(pinch.mass).cases(), center=(0, pinch.offset, 0))


def rig(pinch):
    shape = f'type="box" size="{PAD} {PAD} {PAD}" condim="3" solref="{SOFT_PAD} 1"'
    if pinch.model == "soft_elliptic":
        shape = f'type="sphere" size="{PAD}" condim="4" solref="0.005 1"'
    fingers = "".join(
        f"""<body pos="{side * (HALF_WIDTH + PAD)} 0 0">
              <joint type="slide" axis="{-side} 0 0" armature="2" damping="20"/>
              <geom {shape} mass="0.05" priority="1" friction="{pinch.friction} {pinch.torsion} 0"
                    solimp="0.95 0.99 0.001"/>
            </body>"""
        for side in (-1, 1)
    )
    inertia = pinch.mass * 0.03**2
    return mujoco.MjModel.from_xml_string(
        f"""<mujoco>
          <option timestep="0.001" integrator="implicitfast" cone="elliptic" impratio="10"
                  noslip_iterations="20" noslip_tolerance="0"/>
          <worldbody>
            {fingers}
            <body>
              <freejoint/>
              <inertial pos="0 {pinch.offset} 0" mass="{pinch.mass}"
                        diaginertia="{inertia} {inertia} {inertia}"/>
              <geom type="box" size="{HALF_WIDTH} 0.06 0.06"/>
            </body>
          </worldbody>
        </mujoco>"""
    )


def slips(model, force):
    data = mujoco.MjData(model)
    data.qfrc_applied[:2] = force
    model.opt.gravity[2] = 0.0
    mujoco.mj_step(model, data, 300)  # the fingers settle first
    model.opt.gravity[2] = -9.81
    for _ in range(50):
        mujoco.mj_step(model, data, round(HOLD_TIME / 50 / model.opt.timestep))
        if data.xipos[-1, 2] < -SLIPPED:
            return True
    return False


def slip_force(pinch):
    model, low, high = rig(pinch), 0.05, 500.0
    while high / low > 1.001:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if slips(model, middle) else (low, middle)
    return high


def plot(path, pinches, predicted, measured):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    forces, errors = figure.subplots(1, 2)
    span = [predicted.min() / 1.5, predicted.max() * 1.5]
    forces.loglog(span, span, color="0.6", linewidth=1, zorder=0)
    errors.axhspan(-100 * ALLOWED_ERROR, 100 * ALLOWED_ERROR, color="0.92", label="within 5%")
    offsets = np.array([1000 * pinch.offset for pinch in pinches])
    for model, label, marker in (("soft_elliptic", "round tips", "o"), ("pad", "flat pads", "s")):
        own = np.array([pinch.model == model for pinch in pinches])
        forces.scatter(predicted[own], measured[own], 22, marker=marker, label=f"{label}: {model}")
        errors.scatter(offsets[own], 100 * (measured / predicted - 1)[own], 22, marker=marker)
    forces.set(xlabel="predicted required force (N)", ylabel="force at slip in MuJoCo (N)")
    errors.set(xlabel="offset of the centre of mass (mm)", ylabel="measured over predicted (%)")
    forces.legend(frameon=False)
    errors.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pinches", type=int, default=60)
    parser.add_argument("--plot", metavar="FILE")
    args = parser.parse_args()
    pinches = random_pinches(args.pinches)
    predicted = np.array([predicted_force(pinch) for pinch in pinches])
    measured = np.array([slip_force(pinch) for pinch in pinches])
    errors = measured / predicted - 1
    for model in sorted({pinch.model for pinch in pinches}):
        own = errors[[pinch.model == model for pinch in pinches]]
        print(
            f"{model}: {(abs(own) <= ALLOWED_ERROR).sum()} of {len(own)} within {ALLOWED_ERROR:.0%}; "
            f"errors from {own.min():+.2%} to {own.max():+.2%}, median {np.median(own):+.2%}"
        )
    print(f"forces from {predicted.min():.2f} to {predicted.max():.1f} N")
    if args.plot:
        plot(args.plot, pinches, predicted, measured)
    return int((abs(errors) > ALLOWED_ERROR).sum() > 1)


if __name__ == "__main__":
    sys.exit(main())
