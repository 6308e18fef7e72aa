"""The sizes of the three networks, and the tensors that follow from them.

Names and layouts are those of NVIDIA's release. The defaults are the released G1 model's.
"""

import math
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ..motion.features import GLOBAL_ROOT, KEY_POSE, LOCAL, LOCAL_ROOT
from ..styles import DURATIONS, KEY_FRAMES

StageName = Literal["root", "pose", "vq"]
STAGES: tuple[StageName, ...] = ("root", "pose", "vq")

FRAMES_PER_TOKEN = 4
MIN_TOKENS, MAX_TOKENS = DURATIONS[0], DURATIONS[-1]
REQUEST_FRAMES = 2 * KEY_FRAMES
CODE_HEADS, CODES = 8, 10
"""A token is one of `CODES` codes from each of `CODE_HEADS` codebooks."""

Shapes = dict[str, tuple[int, ...]]
_Width = Annotated[int, Field(ge=1, le=16384)]
_Count = Annotated[int, Field(ge=1, le=64)]


class _Sizes(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class TransformerSizes(_Sizes):
    """The widths of a transformer encoder. `heads` must divide `width`."""

    width: _Width
    heads: _Count = 16
    feed_forward: _Width = 2048

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a width of {self.width}")
        return self

    def shapes(self, name: str, layers: int) -> Shapes:
        """Return the tensor shapes of an encoder of `layers` layers under the prefix `name`."""
        shapes: Shapes = {}
        for layer in (f"{name}.layers.{i}" for i in range(layers)):
            shapes[f"{layer}.self_attn.in_proj_weight"] = (3 * self.width, self.width)
            shapes[f"{layer}.self_attn.in_proj_bias"] = (3 * self.width,)
            shapes |= _layer(f"{layer}.self_attn.out_proj", self.width, self.width)
            shapes |= _layer(f"{layer}.linear1", self.feed_forward, self.width)
            shapes |= _layer(f"{layer}.linear2", self.width, self.feed_forward)
            shapes |= _layer(f"{layer}.norm1", self.width) | _layer(f"{layer}.norm2", self.width)
        return shapes


class DecoderSizes(_Sizes):
    """A convolutional decoder from tokens to frames, with `depth` residual blocks a level."""

    width: Annotated[_Width, Field(multiple_of=FRAMES_PER_TOKEN)] = 512
    depth: Annotated[int, Field(ge=1, le=8)] = 4

    def shapes(self, name: str, inputs: int, outputs: int, target: int, external: int) -> Shapes:
        """Return the tensor shapes under the prefix `name`, given the channels of each input."""
        width = self.width
        shapes = _layer(f"{name}.model.0", width, inputs, 3)
        for level, frames in enumerate((4, 2)):
            shapes |= _layer(f"{name}.target_cond_blocks.{2 * level}", width // frames, target)
            shapes |= _layer(
                f"{name}.external_cond_blocks.{2 * level}", width, width + frames * external
            )
            for block in (f"{name}.model.{2 + level}.0.model.{k}" for k in range(self.depth)):
                shapes |= _layer(f"{block}.conv1", width, width, 3)
                shapes |= _layer(f"{block}.conv2", width, width, 1)
            shapes |= _layer(f"{name}.model.{2 + level}.2", width, width, 3)
        shapes |= _layer(f"{name}.model.4", width, width, 3)
        return shapes | _layer(f"{name}.model.6", outputs, width, 3)


class RootSizes(_Sizes):
    """The sizes of the root network, which predicts a plan's duration and root path."""

    transformer: TransformerSizes = TransformerSizes(width=512)
    duration_layers: _Count = 3
    path_layers: _Count = 3
    pose_width: _Width = 256
    local_root_width: _Width = 64
    global_root_width: _Width = 64
    decoder: DecoderSizes = DecoderSizes()

    def shapes(self) -> Shapes:
        """Return the shape of each tensor, by name."""
        width, choices = self.transformer.width, len(DURATIONS) + 1  # the last is "out of reach"
        frame = self.pose_width + self.local_root_width + self.global_root_width
        return {
            **_layer("_proj_local_pose", self.pose_width, KEY_POSE.width),
            **_layer("_proj_local_root_value", self.local_root_width, LOCAL_ROOT.width),
            **_layer("_proj_global_root_value", self.global_root_width, GLOBAL_ROOT.width),
            "_no_local_pose_emb": (self.pose_width,),
            "_no_local_root_emb": (self.local_root_width,),
            "_no_global_root_emb": (self.global_root_width,),
            **_mlp("_proj_start_input", width, frame),
            **_mlp("_proj_end_input", width, frame),
            "_input_position_emb.weight": (REQUEST_FRAMES, width),
            "_proj_input_num_tokens.weight": (choices + 1, width),
            **self.transformer.shapes("_shared_transformer_model", self.duration_layers),
            **_layer("_proj_num_token_output_logit", choices, width),
            "_middle_token_emb.weight": (choices, width),
            "_position_emb.embed": (MAX_TOKENS, 1, width),
            **self.transformer.shapes("_root_token_transformer_model", self.path_layers),
            "_conv_no_frame_emb": (width,),
            **self.decoder.shapes(
                "_conv_output", width, GLOBAL_ROOT.width, GLOBAL_ROOT.width, width
            ),
        }


class PoseSizes(_Sizes):
    """The sizes of the pose network, which predicts the codes."""

    transformer: TransformerSizes = TransformerSizes(width=1024)
    layers: _Count = 16
    code_width: _Width = 32
    frame_width: _Width = 160
    root_width: _Width = 256
    duration_width: _Width = 128

    def shapes(self) -> Shapes:
        """Return the shape of each tensor, by name."""
        width, token = self.transformer.width, FRAMES_PER_TOKEN * self.frame_width
        return {
            "_pose_token_emb.weight": (CODE_HEADS * (CODES + 1), self.code_width),
            **_mlp("_proj_pose_token_emb", token, CODE_HEADS * self.code_width),
            **_layer("_proj_local_pose", self.frame_width, KEY_POSE.width),
            **_layer("_proj_local_root_values", self.root_width, FRAMES_PER_TOKEN * 4),
            "_proj_num_valid_positions.weight": (len(DURATIONS), self.duration_width),
            **_layer("_proj_input.0", width, token + self.root_width + self.duration_width),
            "_position_emb.embed": (MAX_TOKENS, 1, width),
            **self.transformer.shapes("_transformer_model", self.layers),
            **_layer("_proj_pose_output_logit", CODE_HEADS * CODES, width),
        }


class VqSizes(_Sizes):
    """The sizes of the codebook and of the decoder that turns codes into motion."""

    code_width: _Width = 32
    decoder: DecoderSizes = DecoderSizes()

    def shapes(self) -> Shapes:
        """Return the shape of each tensor, by name."""
        token = CODE_HEADS * self.code_width
        return {
            "quantizer.vq._codebook.embed": (CODE_HEADS, CODES, self.code_width),
            **self.decoder.shapes("decoder", token, LOCAL.width, KEY_POSE.width, 2),
        }


class Architecture(_Sizes):
    """The sizes of all three networks, as a bundle's manifest stores them."""

    root: RootSizes = RootSizes()
    pose: PoseSizes = PoseSizes()
    vq: VqSizes = VqSizes()

    def shapes(self, stage: StageName) -> Shapes:
        """The name and shape of every tensor of one stage."""
        return getattr(self, stage).shapes()

    def parameter_count(self, *stages: StageName) -> int:
        """Count the parameters of `stages`, by default all three."""
        shapes = (shape for stage in stages or STAGES for shape in self.shapes(stage).values())
        return sum(map(math.prod, shapes))


RELEASED = Architecture()


def _layer(name: str, outputs: int, *inputs: int) -> Shapes:
    return {f"{name}.weight": (outputs, *inputs), f"{name}.bias": (outputs,)}


def _mlp(name: str, width: int, inputs: int) -> Shapes:
    return {
        **_layer(f"{name}.fc_layers.0", width, inputs),
        **_layer(f"{name}.fc_layers.1", width, width),
        **_layer(f"{name}.forward_projection", width, width),
    }
