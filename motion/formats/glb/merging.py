"""Several GLBs as one, with one scene and one animation, and with props."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ....core import FormatError
from ...shapes.prism import Prism
from .builder import Builder
from .document import chunks
from .writer import add_mesh, new_file

_LISTS = ("accessors", "images", "materials", "meshes", "nodes", "samplers", "skins", "textures")
_REFERENCES = {
    **dict.fromkeys(("indices", "inverseBindMatrices", "input", "output"), "accessors"),
    **dict.fromkeys(("node", "children", "joints", "skeleton"), "nodes"),
    "bufferView": "bufferViews",
    "material": "materials",
    "mesh": "meshes",
    "sampler": "samplers",
    "skin": "skins",
    "source": "images",
    "index": "textures",
}
"""The list that each of glTF's fields counts in."""
_LEFT_OUT = ("camera", "extras", "KHR_lights_punctual", "KHR_materials_variants")
_PROP_COLOUR = [0.62, 0.5, 0.38, 1]


class MergedGlb:
    """Collects figures and props in `builder`. Data that files share is stored once."""

    def __init__(self, animation: str) -> None:
        self.builder: Builder = new_file()
        self.builder.gltf["scene"] = self.builder.add("scenes", {"nodes": []})
        self._animation: dict[str, Any] = {"name": animation, "channels": [], "samplers": []}
        self.builder.add("animations", self._animation)
        self._views: dict[tuple[bytes, Any, Any], int] = {}

    def add_figure(self, name: str, data: bytes) -> None:
        """Add a GLB's scene and first animation. Its nodes' names begin with `name`.

        Raises `FormatError` if it has data in other files.
        """
        text, binary = chunks(data)
        theirs, ours = json.loads(text.rstrip(b"\0")), self.builder.gltf
        if binary is None or any("uri" in buffer for buffer in theirs["buffers"]):
            raise FormatError(f"{name}'s character has data in another file. Export one GLB.")
        numbers = {
            kind: range(start := len(ours.get(kind, ())), start + len(theirs.get(kind, ())))
            for kind in _LISTS
        } | {"bufferViews": [self._view(view, binary) for view in theirs["bufferViews"]]}
        for index, node in enumerate(theirs["nodes"]):
            node["name"] = f"{name}_{node.get('name', index)}"
        for kind in _LISTS:
            for part in theirs.get(kind, ()):
                self.builder.add(kind, _renumbered(part, numbers))
        roots = theirs["scenes"][theirs.get("scene", 0)]["nodes"]
        ours["scenes"][0]["nodes"] += [numbers["nodes"][node] for node in roots]

        animation, first = theirs["animations"][0], len(self._animation["samplers"])
        self._animation["samplers"] += _renumbered(animation["samplers"], numbers)
        own = numbers | {"samplers": range(first, len(self._animation["samplers"]))}
        self._animation["channels"] += _renumbered(animation["channels"], own)
        ours["extras"] = (
            {"fps": theirs["extras"]["fps"]} if isinstance(theirs["extras"], dict) else {}
        )
        for kind in ("extensionsUsed", "extensionsRequired"):
            if names := {*ours.get(kind, ()), *filter(_is_kept, theirs.get(kind, ()))}:
                ours[kind] = sorted(names)

    def add_prop(self, name: str, prism: Prism) -> None:
        """Add a node that does not move."""
        node = {"name": name, "mesh": add_mesh(self.builder, name, *prism.mesh(), _PROP_COLOUR)}
        self.builder.gltf["scenes"][0]["nodes"].append(self.builder.add("nodes", node))

    def _view(self, view: dict[str, Any], binary: memoryview) -> int:
        data = bytes(binary[view.get("byteOffset", 0) :][: view["byteLength"]])
        key = data, view.get("byteStride"), view.get("target")
        if key not in self._views:
            layout = {name: view[name] for name in ("byteStride", "target") if name in view}
            self._views[key] = self.builder.view(np.frombuffer(data, np.uint8), "u1", layout)
        return self._views[key]


def _is_kept(name: str) -> bool:
    """A file can be one avatar only, so a VRM's own extensions go."""
    return name not in _LEFT_OUT and not name.startswith("VRM")


def _renumbered(part: Any, numbers: dict[str, Any]) -> Any:
    """A part of a glTF, with each index replaced by its place in the merged lists."""
    if isinstance(part, list):
        return [_renumbered(each, numbers) for each in part]
    return dict(_renumbered_fields(part, numbers)) if isinstance(part, dict) else part


def _renumbered_fields(part: dict[str, Any], numbers: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in part.items():
        if name == "attributes" and "bufferView" not in part:  # Draco's count in its own data
            yield name, {key: numbers["accessors"][index] for key, index in value.items()}
        elif name == "targets":
            yield name, [_renumbered({"attributes": each}, numbers)["attributes"] for each in value]
        elif name in _REFERENCES and not isinstance(value, dict):
            yield name, np.take(numbers[_REFERENCES[name]], value).tolist()
        elif _is_kept(name):
            yield name, _renumbered(value, numbers)
