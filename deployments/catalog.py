"""What the service offers. It is read once, so that every replica agrees on it."""

from dataclasses import dataclass
from typing import Any, Self

from ..inference import Bundle
from ..inference.bundle import Manifest
from ..motion import g1
from ..motion.files import StrPath
from ..styles import StyleLibrary, user_styles


@dataclass(frozen=True)
class Catalog:
    manifest: Manifest
    identity: str
    styles: StyleLibrary

    @classmethod
    def of(cls, bundle: Bundle, styles: StrPath | None) -> Self:
        library = StyleLibrary([*bundle.styles, *user_styles(styles)])
        return cls(bundle.manifest, bundle.identity, library)

    def describe_model(self) -> dict[str, Any]:
        return {
            **self.manifest.model_dump(include={"name", "source", "licence", "fps"}),
            "identity": self.identity,
            "parameters": self.manifest.architecture.parameter_count(),
            "skeleton": {"name": g1.SKELETON.name, "joints": _joints()},
        }

    def describe_styles(self) -> list[dict[str, Any]]:
        fields = ("name", "speed", "key", "description", "durations")
        return [
            {field: getattr(style, field) for field in fields} for style in self.styles.values()
        ]


def _joints() -> list[dict[str, Any]]:
    skeleton = g1.SKELETON
    joints: list[dict[str, Any]] = [
        {"name": name, "parent": parent, "offset": offset}
        for name, parent, offset in zip(
            skeleton.joint_names, skeleton.parents.tolist(), skeleton.offsets.tolist(), strict=True
        )
    ]
    for hinge, joint in enumerate(g1.HINGE_JOINTS):
        joints[joint] |= {
            "column": 7 + hinge,
            "axis": g1.HINGE_AXES[hinge].tolist(),
            "mount_xyzw": g1.HINGE_MOUNTS_XYZW[hinge].tolist(),
            "limits": g1.HINGE_LIMITS[hinge].tolist(),
        }
    return joints
