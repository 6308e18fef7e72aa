"""What the service offers. It is read once, so that every replica agrees on it."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from ..client import ServiceError
from ..core import InputError, StrPath
from ..inference import Bundle
from ..inference.bundle import Manifest
from ..inference.models import identities_continued_by
from ..motion import g1
from ..planner import ENGINES, Engine, EngineAssets
from ..planner.actions import ActionInfo, builtin_actions
from ..planner.graph import GraphEngine
from ..styles import StyleLibrary, user_styles
from .rooms.layout import DEFAULT_SCENE, RoomLayout
from .settings import Settings

MAX_ACTION_SECONDS = 20
"""An action is one plan, which is stored and sent whole."""


@dataclass(frozen=True)
class Catalog:
    """The model's description, and every engine, ready to plan but for the networks."""

    manifest: Manifest
    identity: str
    continues: frozenset[str]
    """The identities of the models whose sessions go on here."""
    styles: StyleLibrary
    engines: dict[str, Engine]
    fallback: GraphEngine | None
    """What streams go on from when the networks do not answer, unless that is turned off."""
    room: RoomLayout = field(default_factory=RoomLayout)

    @classmethod
    def from_settings(cls, settings: Settings, bundle: Bundle) -> Self:
        """Raises as `load` does, and `FormatError` for a mistake in the scene."""
        catalog = cls.load(bundle, settings.styles, settings.graph, settings.fallback)
        scene = settings.scene or (DEFAULT_SCENE if settings.rooms else None)
        return replace(catalog, room=RoomLayout.load(scene)) if scene else catalog

    @classmethod
    def load(
        cls,
        bundle: Bundle,
        styles: StrPath | None = None,
        graph: StrPath | None = None,
        fallback: bool = True,
    ) -> Self:
        """Raises `InputError` if `graph` is not the G1's, and `FormatError` for a damaged file."""
        library = StyleLibrary([*bundle.styles, *user_styles(styles)])
        assets = EngineAssets(library, graph, MAX_ACTION_SECONDS)
        engines = {name: engine.load(assets) for name, engine in ENGINES.items()}
        if not all(engine.standing.layout.is_g1 for engine in engines.values()):
            raise InputError(
                f"The service plans for the G1, and {graph} is of another skeleton. "
                "Build the graph with --to g1."
            )
        graphs = (each for each in engines.values() if fallback and isinstance(each, GraphEngine))
        continues = identities_continued_by(bundle)
        return cls(
            bundle.manifest, bundle.identity, continues, library, engines, next(graphs, None)
        )

    def engine(self, name: str) -> Engine:
        """Raises `ServiceError` for a stored session whose engine this service lacks."""
        if name not in self.engines:
            raise ServiceError(
                "other_model", f"This server has no engine {name!r}. End the session."
            )
        return self.engines[name]

    def describe_model(self) -> dict[str, Any]:
        """The model's part of the answer to `/v1/model`."""
        return {
            **self.manifest.model_dump(include={"name", "source", "licence", "fps"}),
            "identity": self.identity,
            "parameters": self.manifest.architecture.parameter_count(),
            "skeleton": {"name": g1.SKELETON.name, "joints": _joints()},
            "props": self.room.props,
        }

    def describe_styles(self, engine: str) -> list[dict[str, Any]]:
        """The answer to `/v1/styles`."""
        return [asdict(style) for style in self.engine(engine).styles.values()]

    def describe_actions(self, engine: str) -> list[dict[str, Any]]:
        """The answer to `/v1/actions`. Only the networks play actions."""
        actions = builtin_actions().values() if self.engine(engine).uses_networks else ()
        return [asdict(ActionInfo.of(action)) for action in actions]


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
