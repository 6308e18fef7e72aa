"""The base colours of a glTF file's materials, which are all that our renderer shows."""

import io

import numpy as np
from PIL import Image

from ....core import FormatError
from .document import Document, Material, Primitive, item

MAX_PIXELS = 2**28
"""Of all the textures that are decoded."""

_SIDE = 1024  # pixels, to which a texture is reduced


class Images:
    """A file's textures, each decoded once."""

    def __init__(self, document: Document) -> None:
        self._document, self._pixels = document, 0
        self._decoded: dict[int, np.ndarray] = {}

    def get(self, index: int) -> np.ndarray:
        """RGBA bytes [H, W, 4]. Raises `FormatError` for damage, or beyond `MAX_PIXELS`."""
        if index not in self._decoded:
            try:
                data = io.BytesIO(self._document.image(index))
                with Image.open(data, formats=["PNG", "JPEG", "WEBP"]) as image:
                    self._pixels += image.width * image.height
                    if self._pixels > MAX_PIXELS:
                        raise FormatError(f"its textures have more than {MAX_PIXELS:,} pixels.")
                    image.thumbnail((_SIDE, _SIDE))
                    self._decoded[index] = np.asarray(image.convert("RGBA"))
            except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
                raise FormatError(f"image {index} is damaged, or not PNG, JPEG or WebP.") from None
        return self._decoded[index]


def base_colour(
    document: Document, primitive: Primitive, vertices: int, images: Images
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """A primitive's sRGB colours [V, 3] and, if it has one, its texture and coordinates [V, 2]."""
    gltf, attributes = document.gltf, primitive.attributes
    index = primitive.material
    material = Material() if index is None else item(gltf.materials, index, "material")
    surface = material.pbr_metallic_roughness
    linear = np.ones((vertices, 3))
    if (painted := attributes.get("COLOR_0")) is not None:
        kind = "VEC4" if item(gltf.accessors, painted, "accessor").type == "VEC4" else "VEC3"
        linear = document.floats(painted, kind)[:, :3]
    colours = (linear * surface.base_color_factor[:3]).clip(0, 1) ** (1 / 2.2)

    used = surface.base_color_texture
    source = None if used is None else item(gltf.textures, used.index, "texture").source
    if (
        used is None
        or source is None
        or (uv := attributes.get(f"TEXCOORD_{used.tex_coord}")) is None
    ):
        return colours, None, None
    channels = 3 if material.alpha_mode == "OPAQUE" else 4
    return colours, images.get(source)[..., :channels], document.floats(uv, "VEC2")
