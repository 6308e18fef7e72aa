"""A played scene's clips: on each agent's character, as files, and as figures to draw."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ...core import FormatError, StrPath, check_folder_of
from ...motion import Clip, write_clip
from ...motion.edit import at_rest
from ...motion.formats import WriteOptions, needed_skeleton, read_figure, read_meshes, write_group
from ...motion.retarget import retarget, travel_scale
from ...motion.shapes.prism import Prism
from ...motion.skeletons import SKELETONS, named_skeleton
from ..actions import with_human_actions
from ..layout import PoseLayout
from .actor import Motion
from .scene import Scene, located

if TYPE_CHECKING:
    from ...motion.formats.glb.character import Character
    from ...motion.render import Figure

_NAMED_FIGURES = 6  # of more, the names would cover the picture


@dataclass(frozen=True, eq=False)
class CastCharacter:
    """What an agent's motion is retargeted to."""

    figure: Clip
    size: float
    """The factor by which retargeting multiplies its travel."""
    file: Path | None = None
    rigged: "Character | None" = None


def open_characters(scene: Scene, standing: Clip) -> list[CastCharacter | None]:
    """Each agent's character, or None where it has the skeleton of `standing`.

    Raises `InputError`, with the agent's place, for a file that is missing or no humanoid.
    """
    opened: dict[str | None, CastCharacter | None] = {None: None}
    for number, name in enumerate(agent.character for agent in scene.agents):
        if name is not None and name not in opened:
            with located(f"agents[{number}].character"):
                file = None if name in ("g1", *SKELETONS) else scene.folder / name
                figure, rigged = (
                    read_figure(file) if file else (at_rest(named_skeleton(name)), None)
                )
                same = figure.skeleton.matches(standing.skeleton)
                opened[name] = (
                    None
                    if same
                    else CastCharacter(figure, travel_scale(standing, figure), file, rigged)
                )
    return [opened[agent.character] for agent in scene.agents]


class SceneClips(Mapping[str, Clip]):
    """The agents' motion by name, in the scene's world. A clip is made when it is asked for."""

    def __init__(
        self,
        scene: Scene,
        layout: PoseLayout,
        motions: Sequence[Motion],
        action_clips: Mapping[str, Clip],
        characters: Sequence[CastCharacter | None],
    ) -> None:
        names = [agent.name for agent in scene.agents]
        self.scene, self.characters = scene, dict(zip(names, characters, strict=True))
        self.frames = len(motions[0].qpos)
        self._action_clips = action_clips
        self._layout, self._motions = layout, dict(zip(names, motions, strict=True))

    def __getitem__(self, name: str) -> Clip:
        (qpos, contacts, plans), character = self._motions[name], self.characters[name]
        clip = self._layout.to_clip(qpos, contacts)
        if character is None:
            return clip
        played = {plan.command.action for _, plan in plans if plan.command}
        sources = {name: each for name, each in self._action_clips.items() if name in played}
        return with_human_actions(
            retarget(clip, character.figure), character.figure, sources, plans
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._motions)

    def __len__(self) -> int:
        return len(self._motions)


def write_scene(
    clips: SceneClips, path: StrPath, *, suffix: str = ".npz", **options: Unpack[WriteOptions]
) -> None:
    """Write a `.glb` that holds everyone and the props, or else a folder with a file for each
    agent, named NAME and `suffix`. `options` are `write_clip`'s.

    Raises `FormatError` if that cannot be written.
    """
    path = Path(path)
    if path.suffix.lower() == ".glb" and not path.is_dir():
        rigged = {name: each and each.rigged for name, each in clips.characters.items()}
        write_group(clips, path, characters=rigged, props=_prisms(clips.scene), **options)
        return
    check_folder_of(path)
    if path.is_file():
        raise FormatError(f"Cannot write {path}: give a folder, or a name that ends in .glb.")
    path.mkdir(exist_ok=True)
    for name, clip in clips.items():
        file, character = path / f"{name}{suffix}", clips.characters[name]
        if needed := needed_skeleton(clip, file, **options):
            clip, character = retarget(clip, needed), None
        own = bool(character and character.file)
        write_clip(clip, file, character=character and character.rigged, keep_rest=own, **options)


def scene_figures(clips: SceneClips, *, skin: bool = True) -> "list[Figure]":
    """The agents and the props, for `motion.render.render`. `skin` shows characters' meshes."""
    from ...motion.render import Figure

    figures = []
    for name, clip in clips.items():
        file = (character := clips.characters[name]) and character.file
        meshes = read_meshes(file, clip.skeleton) if file and skin else []
        figures.append(Figure(clip, name if len(clips) <= _NAMED_FIGURES else "", meshes))
    return [*figures, *map(Figure.prop, _prisms(clips.scene).values())]


def _prisms(scene: Scene) -> dict[str, Prism]:
    shapes = {f"obstacle_{index}": each for index, each in enumerate(scene.props.obstacles)}
    shapes |= {each.name: each.shape for each in scene.props.objects if each.shape}
    return {name: Prism(shape.outline(), shape.height) for name, shape in shapes.items()}
