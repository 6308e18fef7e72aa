"""What the service offers. It is read once, so that every replica agrees on it."""

from dataclasses import dataclass, replace
from typing import Any, Self

from ..inference import Bundle
from ..inference.bundle import Manifest
from ..motion import InputError, g1
from ..motion.files import StrPath
from ..planner.graph import MotionGraph, read_graph
from ..planner.state import Engine
from ..styles import StyleLibrary, user_styles
from .settings import Settings


@dataclass(frozen=True)
class Catalog:
    manifest: Manifest
    identity: str
    styles: StyleLibrary
    graph: MotionGraph
    paces: dict[str, float]
    """Of the graph's styles."""
    fallback: bool
    """Whether streams may go on from the graph."""

    @classmethod
    def offered_by(cls, settings: Settings, bundle: Bundle) -> Self:
        return cls.of(bundle, settings.styles, settings.graph, settings.fallback)

    @classmethod
    def of(
        cls,
        bundle: Bundle,
        styles: StrPath | None,
        graph: StrPath | None = None,
        fallback: bool = True,
    ) -> Self:
        library, found = StyleLibrary([*bundle.styles, *user_styles(styles)]), read_graph(graph)
        if not found.is_g1:
            raise InputError(
                f"The service plans for the G1, and {graph} is of another skeleton. "
                "Build the graph with --to g1."
            )
        # A copy has no survey, which is large, and which only session actors need.
        return cls(
            bundle.manifest, bundle.identity, library, replace(found), found.survey.paces, fallback
        )

    def describe_model(self) -> dict[str, Any]:
        return {
            **self.manifest.model_dump(include={"name", "source", "licence", "fps"}),
            "identity": self.identity,
            "parameters": self.manifest.architecture.parameter_count(),
            "skeleton": {"name": g1.SKELETON.name, "joints": _joints()},
        }

    def describe_styles(self, engine: Engine = "neural") -> list[dict[str, Any]]:
        if engine == "graph":
            rest = {"key": "", "description": "", "durations": []}
            return [{"name": name, "speed": pace, **rest} for name, pace in self.paces.items()]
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
