"""A seeded block that a round finger pushes, in a MuJoCo model of its own."""

import mujoco
import numpy as np

from grasp_planner.mechanics.pushing import Pushed, drag_from_top, push_from_side

RADIUS, TRAVEL, SPEED = 0.004, 0.012, 0.01  # m, m and m/s

MODEL = """
<mujoco>
  <option timestep="0.001" cone="elliptic" impratio="10" integrator="implicitfast"/>
  <default><geom solref="0.005 1" condim="3"/></default>
  <worldbody>
    <geom type="plane" size="1 1 1" friction="{floor}" priority="1"/>
    <body pos="0 0 {half_height}">
      <freejoint/><geom type="box" size="{half_length} 0.05 {half_height}" mass="{mass}"/>
    </body>
    <body pos="{x} 0 {z}" gravcomp="1">
      <joint name="x" type="slide" axis="1 0 0" armature="1"/>
      <joint name="z" type="slide" axis="0 0 1" armature="1" damping="{damping}"/>
      <geom type="capsule" size="{radius}" fromto="0 -0.02 0 0 0.02 0" friction="{finger}" priority="2"/>
    </body>
  </worldbody>
  <actuator>
    <position joint="x" kp="20000" kv="300" forcerange="-{limit} {limit}"/><motor joint="z"/>
  </actuator>
</mujoco>
"""


def pushed_block(seed):
    """What was predicted, and what the block did. Even seeds push its side, and odd ones drag its top."""
    rng, is_top = np.random.default_rng(seed), seed % 2
    length, height, mass, floor, finger = rng.uniform(
        [0.03, 0.03, 0.05, 0.2, 0.3], [0.12, 0.14, 1.5, 0.8, 1.0]
    )
    body, force = Pushed(mass, -length / 2, length / 2, floor), rng.uniform(3, 20)
    if is_top:
        x = rng.uniform(-0.4, 0.1) * length
        predicted, place = drag_from_top(body, x, height, finger, force), (x, height + RADIUS)
    else:
        z = rng.uniform(0.15, 0.85) * height
        predicted, place = push_from_side(body, -length / 2, z, finger, force), (-length / 2 - RADIUS, z)
    sizes = {
        "half_length": length / 2,
        "half_height": height / 2,
        "x": place[0],
        "z": place[1],
        "radius": RADIUS,
    }
    drive = {"limit": 1000 if is_top else force, "damping": 50 if is_top else 1e6}
    model = mujoco.MjModel.from_xml_string(
        MODEL.format(mass=mass, floor=floor, finger=finger, **sizes, **drive)
    )
    data = mujoco.MjData(model)
    while (moving := data.time - 0.3) < TRAVEL / SPEED:
        data.ctrl[:] = SPEED * max(moving, 0), -force * is_top
        mujoco.mj_step(model, data)
    if 2 * np.arcsin(abs(data.qpos[5])) > np.radians(2):
        return str(predicted.response), "tips"
    return str(predicted.response), "slides" if data.qpos[0] > TRAVEL / 2 else "sticks"
