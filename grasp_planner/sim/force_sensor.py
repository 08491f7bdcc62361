"""A six-axis force sensor at the flange, with the faults of a real one."""

from dataclasses import dataclass

import mujoco
import numpy as np

from grasp_planner import values
from grasp_planner.options import Options, option
from grasp_planner.spatial import Array

FAULTS = ("stale", "frozen", "nan", "saturated")
_LAGS = (0.01, 0.03)  # s
_AVERAGING = 0.01  # s
_SAMPLES = 128  # kept, at one for each step of physics
_MOMENT_PER_FORCE = np.repeat([1.0, 0.04], 3)  # m: a sensor's errors of moment, against those of force


@dataclass(frozen=True, kw_only=True)
class ForceSensor(Options):
    """It samples at 500 Hz and averages over 10 ms. Errors are standard deviations, drawn from the seed."""

    lag: float | None = option(
        None, "Its whole delay. Empty: between 10 and 30 ms.", unit="s", low=_AVERAGING / 2, high=0.2
    )
    noise: float = option(0.25, "Of each sample's force.", unit="N", low=0, high=100)
    bias: float = option(2.0, "Of its zero.", unit="N", low=0, high=100)
    drift: float = option(0.01, "The random walk of its zero.", unit="N/√s", low=0, high=100)
    gain_error: float = option(0.005, "Of each axis, as a fraction.", low=0, high=0.2)
    range: tuple[float, ...] = option(
        (500.0, 20.0), "The force and the moment at which it saturates.", unit="N, N·m", above=0, length=2
    )


def add_force_sensor(spec: mujoco.MjSpec, flange: str) -> None:
    spec.body(flange).add_site(name=_site(flange), group=5)
    for name, kind in ((_site(flange), mujoco.mjtSensor.mjSENS_FORCE), ("", mujoco.mjtSensor.mjSENS_TORQUE)):
        spec.add_sensor(name=name, type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=_site(flange))


def _site(flange: str) -> str:
    return f"force_sensor:{flange}"


class WristSensor:
    """One device: its lag, gains and bias last through a reset."""

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, options: ForceSensor, flange: str, seed: int
    ) -> None:
        self._options, self._dt = options, model.opt.timestep
        self._true = data.sensordata[model.sensor(_site(flange)).adr[0] :][:6]
        rng = np.random.default_rng([seed, 2])
        self.lag = options.lag or rng.uniform(*_LAGS)
        self._gain = -rng.normal(1, options.gain_error, 6)  # MuJoCo gives the arm's force on the tool
        self._bias = rng.normal(0, options.bias, 6) * _MOMENT_PER_FORCE
        self._range = np.repeat(options.range, 3)
        count = round(_AVERAGING / self._dt)
        self._window = -1 - round((self.lag - _AVERAGING / 2) / self._dt) - np.arange(count)
        self._samples, self._errors = np.zeros((2, _SAMPLES, 6))
        self._frozen = np.zeros(6)
        self.reset(seed)

    def reset(self, seed: int) -> None:
        """Call it once MuJoCo's sensors have been computed."""
        self._rng, self._count, self._drifted = np.random.default_rng([seed, 3]), 0, np.zeros(6)
        self._fault = ""
        for _ in range(_SAMPLES):
            self.sample()

    def sample(self) -> None:
        """Call it after each step of physics."""
        row, self._count = self._count % _SAMPLES, self._count + 1
        if row == 0:  # for many samples at once, which is cheaper
            noise, steps = self._rng.normal(size=(2, _SAMPLES, 6)) * _MOMENT_PER_FORCE
            walk = self._drifted + self._options.drift * self._dt**0.5 * np.cumsum(steps, axis=0)
            self._errors, self._drifted = self._bias + walk + self._options.noise * noise, walk[-1]
        self._samples[row] = self._gain * self._true + self._errors[row]

    @property
    def fault(self) -> str:
        return self._fault

    @fault.setter
    def fault(self, fault: str) -> None:
        self._frozen, self._fault = self._healthy(), fault and values.as_choice(fault, FAULTS, "fault")

    def read(self) -> Array | None:
        if self._fault == "stale":
            return None
        reading = self._frozen.copy() if self._fault == "frozen" else self._healthy()
        if self._fault in ("nan", "saturated"):
            reading[2] = np.nan if self._fault == "nan" else self._range[2]
        return reading

    def _healthy(self) -> Array:
        mean = self._samples.take(self._count + self._window, 0, mode="wrap").sum(axis=0) / len(self._window)
        return np.minimum(np.maximum(mean, -self._range), self._range)
