"""The planner of a model's networks, in this process."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError

from ..core import InputError, StrPath, describe_validation_error
from ..inference import Bundle, Device, Precision, RuntimeOptions, open_model
from ..motion import Clip
from ..styles import Style, StyleLibrary, user_styles
from .agent import LocalPlanner
from .keyframes import Inbetween, InbetweenOptions, Keyframe, inbetween
from .neural.engine import NeuralEngine
from .neural.gaps import Gap, fill_gaps

if TYPE_CHECKING:
    from ..inference.stages import Stage


class Planner(LocalPlanner):
    """A model that is ready to plan for any number of agents."""

    def __init__(self, bundle: Bundle, stages: Sequence["Stage"], styles: StyleLibrary) -> None:
        super().__init__(NeuralEngine(styles), stages)
        self.bundle, self.styles = bundle, styles

    @classmethod
    def load(
        cls,
        model: StrPath | Bundle = "starter",
        *,
        precision: Precision = "float32",
        device: Device = "cpu",
        threads: int | None = None,
        styles: StrPath | None = None,
    ) -> Self:
        """Load a model by name or from a bundle's folder.

        Its styles are joined by those in the folder `styles`, by default the user's own. Raises
        `ModelError` if it is missing, damaged or cannot run so, and `InputError` for a bad option.
        """
        # Clients and session actors use this package too, and need not load ONNX Runtime.
        from ..inference.stages import STAGE_TYPES

        try:
            options = RuntimeOptions(device=device, precision=precision, threads=threads)
        except ValidationError as error:
            raise InputError(f"{describe_validation_error(error)}.") from None
        bundle = open_model(model)
        library = StyleLibrary([*bundle.styles, *user_styles(styles)])
        return cls(bundle, [stage(bundle, options) for stage in STAGE_TYPES.values()], library)

    def with_styles(self, styles: Iterable[Style]) -> Self:
        """The same networks with these styles alone. Of two with one name, the later counts."""
        return type(self)(self.bundle, self.stages, StyleLibrary(styles))

    def inbetween(
        self,
        keyframes: Sequence[Keyframe] | list[dict[str, Any]],
        *,
        style: str = "walk",
        seed: int = 0,
        foot_lock: bool = True,
        world_scale: float = 1.0,
    ) -> Inbetween:
        """Motion that hits every key. Without one at frame 0, it starts standing at the origin.

        The keys may also be as JSON has them: ours, or Kimodo's constraints. `style` is how it
        walks where keys are far apart. For motion that will be retargeted, `world_scale` is the
        `travel_scale` of the character, in whose world the keys' places then are.
        Raises `InputError`, which names the key, if one cannot be hit.
        """
        options = InbetweenOptions(style, seed, foot_lock, world_scale)
        return self.run(inbetween(keyframes, self.styles, options))

    def fill(self, gaps: Sequence[Gap]) -> list[Clip]:
        """The networks' own answers to sparse requests, in one batch. They end near the keys."""
        segments = self.run(fill_gaps(gaps)) if gaps else []
        return [Clip.from_qpos(qpos, contacts=contacts) for qpos, contacts in segments]
