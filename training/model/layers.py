"""The building blocks of MotionBricks' networks, under the release's tensor names.

Sequences are [B, T, channels]. A plan shorter than T is padded, and its padding is masked.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...inference import FRAMES_PER_TOKEN, MAX_TOKENS, DecoderSizes, TransformerSizes
from ...styles import KEY_FRAMES


@dataclass(frozen=True)
class Lengths:
    """How long each plan of a batch is."""

    tokens: Tensor
    """[B]"""
    max_tokens: int = MAX_TOKENS
    """The tokens that each plan is padded to."""
    padded: bool = True
    """False promises that every plan has `max_tokens`, which saves the masking."""

    def padding(self, prefix: int = 0) -> Tensor | None:
        """Return the padding mask [B, prefix + max_tokens], or None if there is no padding."""
        if not self.padded:
            return None
        index = torch.arange(-prefix, self.max_tokens, device=self.tokens.device)
        return index >= self.tokens[:, None]

    def masked(self, rows: Tensor) -> Tensor:
        """Zero the padding of `rows` [B, k·max_tokens, C]."""
        if (padding := self.padding()) is None:
            return rows
        return rows.masked_fill(
            padding.repeat_interleave(rows.shape[1] // self.max_tokens, 1)[..., None], 0
        )

    def overlay(self, frames: Tensor, keys: Tensor, given: Tensor) -> Tensor:
        """Replace each plan's first and last four `frames` [B, 4·max_tokens, C] by `keys` [B, 8,
        C], where `given` [B, 8].
        """
        first = torch.arange(KEY_FRAMES, device=keys.device).expand(len(keys), -1)
        last = first + (FRAMES_PER_TOKEN * self.tokens[:, None] - KEY_FRAMES)
        index = torch.cat([first, last], 1)[..., None].expand_as(keys)
        keys = torch.where(given[..., None], keys.to(frames.dtype), frames.gather(1, index))
        return frames.scatter(1, index, keys)


class Mlp(nn.Module):
    """A three-layer perceptron with leaky ReLUs."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.fc_layers = nn.ModuleList([nn.Linear(inputs, width), nn.Linear(width, width)])
        self.forward_projection = nn.Linear(width, width)

    def forward(self, rows: Tensor) -> Tensor:
        for layer in self.fc_layers:
            rows = functional.leaky_relu(layer(rows))
        return self.forward_projection(rows)


class PositionEmbedding(nn.Module):
    """A learned row for each token, which starts as a Transformer's sines and cosines."""

    def __init__(self, width: int) -> None:
        super().__init__()
        column = torch.arange(width)
        angles = torch.arange(MAX_TOKENS)[:, None, None] * 30.0 ** (-column / width)
        self.embed = nn.Parameter(0.5 * torch.sin(angles + column % 2 * torch.pi / 2))

    def forward(self, max_tokens: int) -> Tensor:
        return self.embed[:max_tokens, 0]


def encoder(sizes: TransformerSizes, layers: int) -> nn.TransformerEncoder:
    """Build a post-norm transformer encoder without dropout."""

    def layer() -> nn.TransformerEncoderLayer:
        return nn.TransformerEncoderLayer(
            sizes.width, sizes.heads, sizes.feed_forward, dropout=0.0, batch_first=True
        )

    stack = nn.TransformerEncoder(layer(), layers, enable_nested_tensor=False)
    for index in range(1, layers):  # the constructor copies one layer's initial weights
        stack.layers[index] = layer()
    return stack


class Conv(nn.Conv1d):
    """A convolution along T that keeps the length."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, dilation: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, padding=kernel // 2 * dilation, dilation=dilation)

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return super().forward(input.mT).mT
        # The same sums over one image with a row for each plan: a CPU trains over twice as fast.
        image, weight = input[None].permute(0, 3, 1, 2), self.weight.unsqueeze(2)
        padding, dilation = (0, int(self.padding[0])), (1, self.dilation[0])
        image = functional.conv2d(image, weight, self.bias, padding=padding, dilation=dilation)
        return image.permute(0, 2, 3, 1).squeeze(0)


class ResidualBlock(nn.Module):
    """A dilated convolution and a pointwise one, added to their input."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = Conv(width, width, 3, dilation), Conv(width, width, 1)

    def forward(self, rows: Tensor, lengths: Lengths) -> Tensor:
        return rows + self.conv2(self.conv1(lengths.masked(rows.relu())).relu())


class ResidualStack(nn.Module):
    """Residual blocks whose dilations fall by factors of three."""

    def __init__(self, sizes: DecoderSizes) -> None:
        super().__init__()
        dilations = [3**power for power in reversed(range(sizes.depth))]
        self.model = nn.ModuleList(ResidualBlock(sizes.width, step) for step in dilations)

    def forward(self, rows: Tensor, lengths: Lengths) -> Tensor:
        for block in self.model:
            rows = block(rows, lengths)
        return rows


def _numbered(modules: dict[int, nn.Module]) -> nn.ModuleDict:
    """Modules under their places in the release's lists, where activations fill the gaps."""
    return nn.ModuleDict({str(place): module for place, module in modules.items()})


class Decoder(nn.Module):
    """Upsamples each token to four frames, conditioned on an external vector and on key frames."""

    def __init__(
        self, sizes: DecoderSizes, inputs: int, outputs: int, target: int, external: int
    ) -> None:
        super().__init__()
        width = sizes.width
        self.model = _numbered(
            {
                0: Conv(inputs, width),
                2: _numbered({0: ResidualStack(sizes), 2: Conv(width, width)}),
                3: _numbered({0: ResidualStack(sizes), 2: Conv(width, width)}),
                4: Conv(width, width),
                6: Conv(width, outputs),
            }
        )
        self.target_cond_blocks = _numbered(
            {0: nn.Linear(target, width // 4), 2: nn.Linear(target, width // 2)}
        )
        self.external_cond_blocks = _numbered(
            {0: nn.Linear(width + 4 * external, width), 2: nn.Linear(width + 2 * external, width)}
        )

    def forward(
        self, tokens: Tensor, external: Tensor, targets: Tensor, given: Tensor, lengths: Lengths
    ) -> Tensor:
        """Frames [B, 4T, outputs] from `tokens` [B, T, inputs], `external` [B, 4T, external] and
        the `targets` [B, 8, target] that are `given` [B, 8]."""
        rows = self.model["0"](lengths.masked(tokens)).relu()
        for place, level in (("0", "model.2"), ("2", "model.3")):
            keys = self.target_cond_blocks[place](targets).relu()
            frames = lengths.overlay(rows.reshape(*external.shape[:2], -1), keys, given)
            parts = frames.reshape(rows.shape), external.reshape(*rows.shape[:2], -1).to(rows.dtype)
            rows = self.external_cond_blocks[place](torch.cat(parts, -1)).relu()
            rows = self.get_submodule(f"{level}.0")(rows, lengths)
            rows = self.get_submodule(f"{level}.2")(lengths.masked(rows).repeat_interleave(2, 1))
        rows = self.model["4"](lengths.masked(rows)).relu()
        return self.model["6"](lengths.masked(rows))
