"""MotionBricks' three networks in PyTorch, at any `Architecture`.

Each one's state dict has the release's tensor names, so it goes into a bundle and back unchanged.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from ...inference import (
    CODE_HEADS,
    CODES,
    FRAMES_PER_TOKEN,
    MIN_TOKENS,
    REQUEST_FRAMES,
    STAGES,
    Architecture,
    Bundle,
    PoseSizes,
    RootSizes,
    StageName,
    VqSizes,
)
from ...inference.bundle import Weights
from ...motion.features import DUAL, FPS, GLOBAL_ROOT, KEY_POSE, LOCAL, LOCAL_ROOT
from ...motion.layout import Layout
from ...motion.statistics import Statistics
from ...styles import DURATIONS, KEY_FRAMES
from .layers import Decoder, Lengths, Mlp, PositionEmbedding, encoder

Tensors = Mapping[str, Tensor]


@dataclass(frozen=True)
class KeyFrames:
    """A request's eight frames, normalised, and which of them are given [B, 8]."""

    global_root: Tensor
    local_root: Tensor
    poses: Tensor
    has_global_root: Tensor
    has_local_root: Tensor
    has_poses: Tensor
    decode_poses: Tensor


class Normalizer(nn.Module):
    """Normalises the features of one layout by the model's statistics."""

    mean: Tensor
    scale: Tensor

    def __init__(self, statistics: Statistics, layout: Layout) -> None:
        super().__init__()
        columns = statistics[DUAL.columns(layout)]
        for name, values in (("mean", columns.mean), ("scale", columns.scale)):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)

    def forward(self, values: Tensor, columns: slice = slice(None)) -> Tensor:
        return (values - self.mean[columns]) / self.scale[columns]

    def restore(self, values: Tensor) -> Tensor:
        """Convert normalised features back to metres and radians."""
        return values * self.scale + self.mean


class RootNetwork(nn.Module):
    """Predicts a plan's duration and root path."""

    def __init__(self, sizes: RootSizes) -> None:
        super().__init__()
        width, choices = sizes.transformer.width, len(DURATIONS) + 1
        frame = sizes.pose_width + sizes.local_root_width + sizes.global_root_width
        self._proj_local_pose = nn.Linear(KEY_POSE.width, sizes.pose_width)
        self._proj_local_root_value = nn.Linear(LOCAL_ROOT.width, sizes.local_root_width)
        self._proj_global_root_value = nn.Linear(GLOBAL_ROOT.width, sizes.global_root_width)
        self._no_local_pose_emb = nn.Parameter(torch.randn(sizes.pose_width))
        self._no_local_root_emb = nn.Parameter(torch.randn(sizes.local_root_width))
        self._no_global_root_emb = nn.Parameter(torch.randn(sizes.global_root_width))
        self._proj_start_input, self._proj_end_input = Mlp(frame, width), Mlp(frame, width)
        self._input_position_emb = nn.Embedding(REQUEST_FRAMES, width)
        self._proj_input_num_tokens = nn.Embedding(choices + 1, width)
        self._shared_transformer_model = encoder(sizes.transformer, sizes.duration_layers)
        self._proj_num_token_output_logit = nn.Linear(width, choices)
        self._middle_token_emb = nn.Embedding(choices, width)
        self._position_emb = PositionEmbedding(width)
        self._root_token_transformer_model = encoder(sizes.transformer, sizes.path_layers)
        self._conv_no_frame_emb = nn.Parameter(torch.zeros(width))
        root = GLOBAL_ROOT.width
        self._conv_output = Decoder(sizes.decoder, width, root, target=root, external=width)

    def embed(self, keys: KeyFrames) -> Tensor:
        """The frame embeddings [B, 8, W]."""
        poses = self._proj_local_pose(keys.poses)
        local_root = self._proj_local_root_value(keys.local_root)
        global_root = self._proj_global_root_value(keys.global_root)
        frames = [
            torch.where(keys.has_poses[..., None], poses, self._no_local_pose_emb),
            torch.where(keys.has_local_root[..., None], local_root, self._no_local_root_emb),
            torch.where(keys.has_global_root[..., None], global_root, self._no_global_root_emb),
        ]
        context, target = torch.cat(frames, -1).split(KEY_FRAMES, 1)
        return torch.cat([self._proj_start_input(context), self._proj_end_input(target)], 1)

    def duration_logits(self, embeddings: Tensor, fixed_tokens: Tensor) -> Tensor:
        """[B, 12] for 6 to 16 tokens, then "out of reach". `fixed_tokens` is 0 where not given."""
        hint = torch.where(fixed_tokens > 0, fixed_tokens - MIN_TOKENS, len(DURATIONS) + 1)
        rows = self._prefix(self._proj_input_num_tokens(hint), embeddings)
        return self._proj_num_token_output_logit(self._shared_transformer_model(rows)[:, 0])

    def forward(self, keys: KeyFrames, embeddings: Tensor, lengths: Lengths) -> Tensor:
        """The normalised `GLOBAL_ROOT` [B, 4T, 5]."""
        prefix = self._prefix(self._middle_token_emb(lengths.tokens - MIN_TOKENS), embeddings)
        slots = self._position_emb(lengths.max_tokens).expand(len(prefix), -1, -1)
        rows = self._root_token_transformer_model(
            torch.cat([prefix, slots], 1), src_key_padding_mask=lengths.padding(prefix.shape[1])
        )
        external = lengths.overlay(
            self._conv_no_frame_emb.expand(len(rows), FRAMES_PER_TOKEN * lengths.max_tokens, -1),
            embeddings,
            keys.has_global_root | keys.has_local_root | keys.has_poses,
        )
        tokens = rows[:, prefix.shape[1] :]
        return self._conv_output(tokens, external, keys.global_root, keys.has_global_root, lengths)

    def _prefix(self, first: Tensor, embeddings: Tensor) -> Tensor:
        return torch.cat([first[:, None], embeddings + self._input_position_emb.weight], 1)


class PoseNetwork(nn.Module):
    """Predicts the codes that describe the body along the root's path."""

    def __init__(self, sizes: PoseSizes) -> None:
        super().__init__()
        width, token = sizes.transformer.width, FRAMES_PER_TOKEN * sizes.frame_width
        self._pose_token_emb = nn.Embedding(CODE_HEADS * (CODES + 1), sizes.code_width)
        self._proj_pose_token_emb = Mlp(CODE_HEADS * sizes.code_width, token)
        self._proj_local_pose = nn.Linear(KEY_POSE.width, sizes.frame_width)
        self._proj_local_root_values = nn.Linear(FRAMES_PER_TOKEN * 4, sizes.root_width)
        self._proj_num_valid_positions = nn.Embedding(len(DURATIONS), sizes.duration_width)
        inputs = token + sizes.root_width + sizes.duration_width
        self._proj_input = nn.Sequential(nn.Linear(inputs, width), nn.ReLU())
        self._position_emb = PositionEmbedding(width)
        self._transformer_model = encoder(sizes.transformer, sizes.layers)
        self._proj_pose_output_logit = nn.Linear(width, CODE_HEADS * CODES)

    def forward(self, keys: KeyFrames, path: Tensor, lengths: Lengths) -> Tensor:
        """Logits [B, T, 8, 10], in one pass from codes that are all masked."""
        plans, max_tokens = len(path), lengths.max_tokens
        masks = self._pose_token_emb.weight[CODES :: CODES + 1].flatten()
        masked = self._proj_pose_token_emb(masks).view(FRAMES_PER_TOKEN, -1).repeat(max_tokens, 1)
        frames = lengths.overlay(
            masked.expand(plans, -1, -1), self._proj_local_pose(keys.poses), keys.has_poses
        )
        without_height = torch.cat([path[..., :1], path[..., 2:]], -1)
        duration = self._proj_num_valid_positions(lengths.tokens - MIN_TOKENS)
        parts = (
            frames.reshape(plans, max_tokens, -1),
            self._proj_local_root_values(without_height.reshape(plans, max_tokens, -1)),
            duration[:, None].expand(-1, max_tokens, -1),
        )
        rows = self._proj_input(torch.cat(parts, -1)) + self._position_emb(max_tokens)
        rows = self._transformer_model(rows, src_key_padding_mask=lengths.padding())
        return self._proj_pose_output_logit(rows).unflatten(-1, (CODE_HEADS, -1))


class VqNetwork(nn.Module):
    """Decodes codes into motion."""

    def __init__(self, sizes: VqSizes) -> None:
        super().__init__()
        codebook = nn.ParameterDict({"embed": torch.randn(CODE_HEADS, CODES, sizes.code_width)})
        self.quantizer = nn.ModuleDict({"vq": nn.ModuleDict({"_codebook": codebook})})
        token = CODE_HEADS * sizes.code_width
        self.decoder = Decoder(sizes.decoder, token, LOCAL.width, KEY_POSE.width, external=2)

    def forward(self, keys: KeyFrames, codes: Tensor, velocity: Tensor, lengths: Lengths) -> Tensor:
        """The normalised `LOCAL` features [B, 4T, 413] of `codes` [B, T, 8]."""
        codebook = self.get_parameter("quantizer.vq._codebook.embed")
        tokens = codebook[torch.arange(CODE_HEADS, device=codes.device), codes].flatten(-2)
        return self.decoder(tokens, velocity, keys.poses, keys.decode_poses, lengths)


class Networks(nn.Module):
    """All three networks, with the statistics that take features to and from their units."""

    def __init__(self, architecture: Architecture, statistics: Statistics) -> None:
        super().__init__()
        self.root = RootNetwork(architecture.root)
        self.pose = PoseNetwork(architecture.pose)
        self.vq = VqNetwork(architecture.vq)
        self.global_root = Normalizer(statistics, GLOBAL_ROOT)
        self.key_pose = Normalizer(statistics, KEY_POSE)
        self.local = Normalizer(statistics, LOCAL)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        """Load a bundle's networks on the CPU, in evaluation mode."""
        networks = cls(bundle.architecture, bundle.statistics)
        for stage in STAGES:
            tensors = {name: torch.tensor(array) for name, array in bundle.weights(stage).items()}
            networks.get_submodule(stage).load_state_dict(tensors)
        return networks.eval()

    def weights(self) -> dict[StageName, Weights]:
        """The tensors, as `write_bundle` takes them."""
        states = {stage: self.get_submodule(stage).state_dict() for stage in STAGES}
        return {
            stage: {name: tensor.cpu().numpy() for name, tensor in states[stage].items()}
            for stage in STAGES
        }

    def key_frames(self, request: Tensors) -> KeyFrames:
        """Normalise a request's frames, with the first frame over the origin."""
        roots = request["global_root"].clone()
        roots[..., 0:3:2] -= request["global_root"][:, :1, 0:3:2]
        return KeyFrames(
            self.global_root(roots),
            self.local(request["local_root"], slice(LOCAL_ROOT.width)),
            self.key_pose(torch.cat([roots[..., 1:2], request["poses"]], -1)),
            request["has_global_root"],
            request["has_local_root"],
            request["has_poses"],
            request["decode_poses"],
        )

    def root_velocity(self, keys: KeyFrames, path: Tensor, lengths: Lengths) -> Tensor:
        """The normalised ground velocity [B, 4T, 2] along a normalised path.

        A plan's last is the request's if it has one, else the one before.
        """
        columns = LOCAL["root_velocity_xz"]
        frame = torch.arange(path.shape[1], device=path.device)
        last = FRAMES_PER_TOKEN * lengths.tokens[:, None] - 1
        steps = (path * self.global_root.scale)[..., 0:3:2].diff(dim=1)
        steps = steps.gather(1, frame.minimum(last - 1)[..., None].expand(-1, -1, 2))
        given = ((frame == last) & keys.has_local_root[:, -1:])[..., None]
        velocity = self.local(steps * FPS, columns)
        return torch.where(given, keys.local_root[:, -1:, columns], velocity)

    def forward(self, request: Tensors) -> dict[str, Tensor]:
        """Run a batch of requests with argmax codes. Outputs are padded to 16 tokens."""
        keys, fixed = self.key_frames(request), request["fixed_tokens"]
        embeddings = self.root.embed(keys)
        duration_logits = self.root.duration_logits(embeddings, fixed)
        allowed = duration_logits[:, :-1].masked_fill(~request["allowed_tokens"], -torch.inf)
        lengths = Lengths(torch.where(fixed > 0, fixed, MIN_TOKENS + allowed.argmax(-1)))
        path = self.root(keys, embeddings, lengths)
        code_logits = self.pose(keys, path, lengths)
        codes, velocity = code_logits.argmax(-1), self.root_velocity(keys, path, lengths)
        motion = self.local.restore(self.vq(keys, codes, velocity, lengths))
        by_token = (-1, FRAMES_PER_TOKEN)
        return {
            "duration_logits": duration_logits,
            "tokens": lengths.tokens,
            "root_path": path.unflatten(1, by_token),
            "root_velocity": velocity.unflatten(1, by_token),
            "code_logits": code_logits,
            "codes": codes,
            "motion": motion.unflatten(1, by_token),
        }


def to_tensors(request: Mapping[str, np.ndarray], device: torch.device | str = "cpu") -> Tensors:
    """Copy the arrays of a request that the networks read to `device`."""
    unread = ("temperature", "noise_seed")
    return {
        name: torch.tensor(array, device=device)
        for name, array in request.items()
        if name not in unread
    }


@torch.inference_mode()
def run_requests(networks: Networks, request: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Run a request at temperature 0 in PyTorch. The result is laid out as `infer`'s."""
    answer = networks(to_tensors(request, networks.local.mean.device))
    real = torch.arange(DURATIONS[-1], device=answer["tokens"].device) < answer["tokens"][:, None]
    return dict(request) | {
        name: (tensor[real] if tensor.ndim > 2 else tensor).cpu().numpy()
        for name, tensor in answer.items()
    }
