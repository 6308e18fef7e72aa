"""Drawing the G1 with MuJoCo, which the `render` extra installs."""

import ctypes.util
import os
import sys
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
from PIL import Image

from ...core import MotionServeError
from .. import g1
from ..clip import Clip
from ..geometry import rotations
from ..shapes.capsules import capsules_of
from ..shapes.meshes import Mesh
from .camera import FIELD_OF_VIEW, Camera
from .figure import Colour, Figure
from .mesh_renderer import BACKDROP

_GHOSTS = 4
_TO_MUJOCO = [2, 0, 1]
_SILVER, _DARK, _GHOST = ".78 .8 .83 1", ".16 .17 .2 1", ".95 .55 .1 .05"
_SKY = " ".join(f"{level / 255:.3f}" for level in BACKDROP)


class NoMujocoError(MotionServeError):
    """MuJoCo is not installed, or has no OpenGL to draw with."""


class MujocoRenderer:
    """Draws G1s. Each link is a mocap body, so MuJoCo simulates nothing."""

    def __init__(
        self, figures: Sequence[Figure], camera: Camera, size: tuple[int, int], meshes: list[Mesh]
    ) -> None:
        self._mujoco = mujoco = _import_mujoco()
        model = mujoco.MjModel.from_xml_string(
            _scene(size, meshes, [f.colour for f in figures], camera.distance)
        )
        self._figures = figures
        self._model, self._data, self._camera = model, mujoco.MjData(model), camera
        try:
            self._renderer = mujoco.Renderer(model, size[1], size[0])
        except Exception as error:  # each kind of OpenGL fails in its own way
            raise NoMujocoError(f"MuJoCo cannot draw here ({error!s:.100}).") from None
        self._view, self._shown = mujoco.MjvCamera(), mujoco.MjvOption()
        self._view.distance, self._view.elevation = camera.distance, -camera.elevation
        self._view.azimuth = camera.azimuth + 180

    def picture(
        self, number: int, seconds: float, ghosts: Clip | None, marks: np.ndarray
    ) -> Image.Image:
        """Draw picture `number`, with translucent `ghosts` and floor `marks` [N, 3]."""
        mujoco, data, target = self._mujoco, self._data, self._camera.targets[number][_TO_MUJOCO]
        poses = [figure.poses([seconds]) for figure in self._figures]
        posed = [clip.forward_kinematics() for clip in (*poses, ghosts) if clip is not None]
        positions, world = (np.concatenate(part) for part in zip(*posed, strict=True))
        count = positions[..., 0].size
        data.mocap_pos[:count] = positions.reshape(-1, 3)[:, _TO_MUJOCO]
        data.mocap_quat[:count] = rotations.matrix_to_xyzw(world).reshape(-1, 4)[
            :, [3, *_TO_MUJOCO]
        ]
        data.mocap_pos[-2:, :2] = target[:2], np.round(target[:2])  # the sun, and the floor
        self._view.lookat[:], self._shown.geomgroup[1] = target, ghosts is not None
        mujoco.mj_kinematics(self._model, data)
        mujoco.mj_camlight(self._model, data)
        self._renderer.update_scene(data, self._view, self._shown)
        scene = self._renderer.scene
        for mark in marks:
            size, colour = np.array([0.035, 0.001, 0]), np.array([0.92, 0.5, 0.05, 1], np.float32)
            disc = mujoco.mjtGeom.mjGEOM_CYLINDER, size, mark[_TO_MUJOCO], np.eye(3).ravel(), colour
            mujoco.mjv_initGeom(scene.geoms[scene.ngeom], *disc)
            scene.ngeom += 1
        for geom in scene.geoms[: scene.ngeom]:
            if geom.rgba[3] < 1 or geom.type == mujoco.mjtGeom.mjGEOM_BOX:  # a ghost, or the floor
                geom.category = mujoco.mjtCatBit.mjCAT_DECOR  # casts no shadow
        return Image.fromarray(self._renderer.render())

    def close(self) -> None:
        """Release the OpenGL context."""
        self._renderer.close()


def _import_mujoco() -> Any:
    if sys.platform == "linux" and "MUJOCO_GL" not in os.environ:
        found = [name for name in ("OSMesa", "EGL") if ctypes.util.find_library(name)]
        if not (found or os.environ.get("DISPLAY")):
            raise NoMujocoError("MuJoCo needs OSMesa to draw without a display (libosmesa6).")
        os.environ["MUJOCO_GL"] = found[0].lower() if found else "glfw"
    try:
        import mujoco
    except ImportError:
        raise NoMujocoError("MuJoCo is not installed: pip install 'motionserve[render]'") from None
    except Exception as error:  # as above
        raise NoMujocoError(f"MuJoCo cannot draw here ({error!s:.100}).") from None
    return mujoco


def _numbers(array: np.ndarray) -> str:
    return " ".join(f"{value:.7g}" for value in array.ravel().tolist())


def _scene(
    size: tuple[int, int], meshes: list[Mesh], colours: list[Colour | None], distance: float
) -> str:
    shapes: list[list[tuple[str, bool]]] = [[] for _ in g1.SKELETON.joint_names]
    assets = ""
    for number, mesh in enumerate(meshes):
        vertices, faces = _numbers(mesh.vertices[:, _TO_MUJOCO]), _numbers(mesh.triangles)
        assets += f'<mesh name="{number}" vertex="{vertices}" face="{faces}" inertia="shell"/>'
        shapes[g1.SKELETON.index(mesh.joint)].append((f'type="mesh" mesh="{number}"', mesh.dark))
    rest = g1.SKELETON.rest_positions()
    standing = Clip.from_qpos([[0, 0, 0, 1] + [0] * 32])
    for joint, *ends, radius, _ in (
        () if meshes else zip(*astuple(capsules_of(standing)), strict=True)
    ):
        points = _numbers((np.array(ends) - rest[joint])[:, _TO_MUJOCO])
        dark = g1.SKELETON.joint_names[joint].endswith(
            ("pelvis_skel", "ankle_roll_skel", "wrist_yaw_skel")
        )
        shapes[joint].append((f'type="capsule" fromto="{points}" size="{radius}"', dark))

    def robot(light: str, dark: str, group: int) -> str:
        links = (
            "".join(
                f'<geom {shape} rgba="{(light, dark)[d]}" group="{group}"/>' for shape, d in geoms
            )
            for geoms in shapes
        )
        return "".join(f'<body mocap="true">{link}</body>' for link in links)

    def paints(colour: Colour | None) -> list[str]:
        if colour is None:
            return [_SILVER, _DARK]
        return [f"{_numbers(np.multiply(colour, shade / 255))} 1" for shade in (1, 0.55)]

    bodies = "".join(robot(*paints(colour), group=0) for colour in colours)
    bodies += _GHOSTS * robot(_GHOST, _GHOST, group=1)
    reach = max(distance / 3.5, 1)  # the sun's shadows and the floor must cover the view
    sun = _numbers(reach * np.array([1.6, 1.2, 4]))
    return f"""<mujoco>
      <default><geom contype="0" conaffinity="0" density="0"/></default>
      <statistic extent="{3 * reach}"/>
      <visual>
        <global offwidth="{size[0]}" offheight="{size[1]}" fovy="{FIELD_OF_VIEW}"/>
        <quality shadowsize="2048"/>
        <map shadowclip="0.6" haze="0.6" zfar="12"/>
        <rgba haze="{_SKY} 1"/>
        <headlight ambient=".5 .5 .5" diffuse=".35 .35 .35" specular=".1 .1 .1"/>
      </visual>
      <asset>
        <texture type="skybox" builtin="flat" rgb1="{_SKY}" rgb2="{_SKY}" width="8" height="48"/>
        <texture name="floor" type="2d" builtin="checker" rgb1=".98 .99 1" rgb2=".92 .94 .97"
                 width="256" height="256"/>
        <material name="floor" texture="floor" texuniform="true" texrepeat="2 2" specular="0"/>
        {assets}
      </asset>
      <worldbody>
        {bodies}
        <body mocap="true">
          <light directional="true" pos="{sun}" dir="-.4 -.3 -1" diffuse=".36 .35 .34"/>
        </body>
        <body mocap="true">
          <geom type="box" pos="0 0 -.01" size="{30 * reach} {30 * reach} .01" material="floor"/>
        </body>
      </worldbody>
    </mujoco>"""
