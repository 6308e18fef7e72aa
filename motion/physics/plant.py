"""The G1 as a physical robot on a level floor, in MuJoCo. No other module here imports MuJoCo."""

from collections.abc import Iterable
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...core import MotionServeError
from .. import g1
from . import links

TIMESTEP = 0.005  # s

_MAX_TARGET = 1e6  # rad


class Plant:
    """A G1 whose hinges are position servos with `stiffness` (N·m/rad) and `damping` (N·m·s/rad),
    each [29]. Raises `MotionServeError` if MuJoCo is not installed."""

    def __init__(self, stiffness: np.ndarray, damping: np.ndarray) -> None:
        self._mujoco = _import_mujoco()
        self.model = self._mujoco.MjModel.from_xml_string(plant_xml(stiffness, damping))
        self.data = self._mujoco.MjData(self.model)
        self.qpos: np.ndarray = self.data.qpos
        """[36], a view that follows the simulation."""
        self.qvel: np.ndarray = self.data.qvel
        """[35], likewise."""

    def reset(self, qpos: np.ndarray, qvel: np.ndarray) -> None:
        """Start again from this state."""
        self._mujoco.mj_resetData(self.model, self.data)
        self.qpos[:], self.qvel[:] = qpos, qvel

    def step(self, targets: np.ndarray, steps: int, force: np.ndarray) -> None:
        """Hold the hinges' `targets` [29] for `steps` of `TIMESTEP`, while `force` [3] (newtons, in
        MuJoCo's world axes) pushes the torso. Raises `MotionServeError` if the numbers blow up."""
        if not np.abs(targets).max() < _MAX_TARGET:
            raise MotionServeError("The policy is unstable: it gave NaN or a huge target.")
        self.data.ctrl[:] = targets
        self.data.xfrc_applied[links.TORSO + 1, :3] = force
        self._mujoco.mj_step(self.model, self.data, steps)
        if self.data.warning.number.any():  # MuJoCo has put the robot back at the origin
            raise MotionServeError("The simulation became unstable. Does the clip jump?")


def plant_xml(stiffness: np.ndarray, damping: np.ndarray) -> str:
    """The plant as MJCF."""
    root = ElementTree.Element("mujoco", model="g1")
    _add(root, "compiler", angle="radian")
    _add(root, "option", timestep=TIMESTEP, integrator="implicitfast")
    world, contact, actuator = (_add(root, tag) for tag in ("worldbody", "contact", "actuator"))
    _add(world, "geom", name="floor", type="plane", size=(0, 0, 1))
    bodies: list[ElementTree.Element] = []
    for index, link in enumerate(links.LINKS):
        if (motor := link.motor) is None:
            body = _add(world, "body", name=link.name)
            _add(body, "freejoint")
        else:
            hinge, joint = index - 1, f"{g1.HINGE_NAMES[index - 1]}_joint"
            mount = np.roll(links.HINGE_MOUNTS_XYZW[hinge], 1)
            parent = bodies[links.PARENTS[index]]
            body = _add(parent, "body", name=link.name, pos=links.HINGE_OFFSETS[hinge], quat=mount)
            _add(
                body,
                "joint",
                name=joint,
                axis=links.HINGE_AXES[hinge],
                range=g1.HINGE_LIMITS[hinge],
                armature=motor.armature,
                frictionloss=motor.friction,
                damping=motor.damping,
            )
            gains = {"kp": stiffness[hinge], "kv": damping[hinge]}
            torques = -motor.max_torque, motor.max_torque
            _add(actuator, "position", joint=joint, forcerange=torques, **gains)
        _add_mass_and_shapes(body, link, is_foot=index in links.FEET)
        for other in link.ignores:
            _add(contact, "exclude", body1=other, body2=link.name)
        bodies.append(body)
    return ElementTree.tostring(root, encoding="unicode")


def _add_mass_and_shapes(body: ElementTree.Element, link: links.Link, *, is_foot: bool) -> None:
    inertia = {"quat": link.inertia_wxyz, "diaginertia": link.inertia}
    _add(body, "inertial", mass=link.mass, pos=link.centre_of_mass, **inertia)
    # Soles grip whatever they touch. Other links slide on each other, and grip only the floor.
    surface = {"condim": 3, "priority": 1} if is_foot else {"condim": 1}
    for *ends, radius in link.capsules:
        if ends[:3] == ends[3:]:
            _add(body, "geom", type="sphere", pos=ends[:3], size=radius, **surface)
        else:
            _add(body, "geom", type="capsule", fromto=ends, size=radius, **surface)


def _add(parent: ElementTree.Element, tag: str, **values: Any) -> ElementTree.Element:
    def text(value: Any) -> str:
        is_list = isinstance(value, Iterable) and not isinstance(value, str)
        return " ".join(map(str, value)) if is_list else str(value)

    return ElementTree.SubElement(parent, tag, {name: text(each) for name, each in values.items()})


def _import_mujoco() -> Any:
    try:
        import mujoco
    except ImportError as error:
        raise MotionServeError(
            "Simulation needs MuJoCo: pip install 'motionserve[simulate]'."
        ) from error
    return mujoco
