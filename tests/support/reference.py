"""The recorded MotionBricks vectors, and bundles of the recipe weights that they were made with."""

import json
import zlib
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from motionserve.inference.architecture import RELEASED, STAGES, Architecture
from motionserve.inference.bundle import write_bundle
from motionserve.inference.request import make_request
from motionserve.motion.statistics import Statistics
from motionserve.planner import Command
from motionserve.styles import Style
from motionserve.styles.style import DURATIONS
from support import shared

CASES = """idle stop walk turn-90 heading-wrap strafe-left strafe-right turn-in-place style-switch
elbow-crawl hand-crawl target-speed world-target-behind shortest longest any-duration""".split()  # noqa: SIM905
INFERENCE_ONLY_CASES = """fixed-duration no-target-pose last-root-only no-target gumbel
skip-ending-pose""".split()  # noqa: SIM905

SMALL = Architecture.model_validate(
    {
        "root": {
            "transformer": {"width": 64, "heads": 4},
            "duration_layers": 2,
            "path_layers": 1,
            "pose_width": 32,
            "local_root_width": 8,
            "global_root_width": 16,
            "decoder": {"width": 48, "depth": 3},
        },
        "pose": {
            "transformer": {"width": 96, "heads": 4},
            "layers": 2,
            "code_width": 8,
            "frame_width": 20,
            "root_width": 24,
            "duration_width": 16,
        },
        "vq": {"code_width": 8, "decoder": {"width": 64, "depth": 3}},
    }
)
ARCHITECTURES = {"small": SMALL, "full": RELEASED}


@cache
def tensors(name):
    return load_file(shared(f"reference/motionbricks/{name}.safetensors"))


@cache
def description(name):
    return json.loads(shared(f"reference/motionbricks/{name}.json").read_text())


def recorded_plan(size, name):
    """A case's JSON entry, and its boundaries by name."""
    (case,) = (case for case in description(f"plans-{size}") if case["name"] == name)
    prefix = f"{name}/"
    plans = tensors(f"plans-{size}")
    return case, {key.removeprefix(prefix): plans[key] for key in plans if key.startswith(prefix)}


def recorded_command(case):
    """The recording is in MuJoCo space, where our (x, z) is (y, x)."""
    return Command(
        style=case["style"],
        move=case["movement"][1::-1],
        face=case["facing"][1::-1],
        speed=case.get("speed"),
        target=(*case["target"][1::-1], case["target_heading"]) if "target" in case else None,
        seed=case.get("seed"),
        durations=durations(case["allowed_tokens"]) if "allowed_tokens" in case else None,
    )


def recorded_request(case, recorded):
    has_poses = recorded["request/has_poses"].astype(bool)
    skipped = case.get("skip_ending_pose_in_decoder", False) & (np.arange(8) >= 4)
    return make_request(
        *(recorded[f"request/{name}"][None] for name in ("global_root", "local_root", "poses")),
        has_global_root=recorded["request/has_global_root"],
        has_local_root=recorded["request/has_local_root"],
        has_poses=has_poses,
        decode_poses=has_poses & ~skipped,
        allowed_tokens=case.get("allowed_tokens", True),
        fixed_tokens=case.get("tokens", 0),
    )


def recipe_weights(size):
    recipe = description(f"weights-{size}")
    weights = {stage: {} for stage in STAGES}
    for entry in recipe["tensors"]:
        if entry.get("stored"):
            tensor = tensors("constants")[entry["name"]]
        else:
            seed = zlib.crc32(f"{recipe['salt']}/{entry['name']}".encode())
            uniform = np.random.RandomState(seed).random_sample(entry["shape"])
            tensor = (entry["offset"] + entry["scale"] * (2 * uniform - 1)).astype(np.float32)
            assert tensor.flat[0] == entry["first"]
        stage, name = entry["name"].split("/")
        weights[stage][name] = tensor
    return weights


def statistics():
    return Statistics(tensors("constants")["mean"], tensors("constants")["std"])


def durations(mask):
    return tuple(n for n, allowed in zip(DURATIONS, mask, strict=True) if allowed)


def styles():
    bank = tensors("style-bank")
    for row, entry in enumerate(description("style-bank")):
        frames = bank["num_frames_per_clip"][row]
        clip = {key: bank[key][row, :frames] for key in bank if key.startswith("global_")}
        headings = clip["global_headings"].copy()
        if entry["name"] == "hand_crawling":
            headings[0] = 0
        if entry["name"] == "elbow_crawling":
            headings -= 0.95
        yield Style(
            entry["name"],
            entry["spring_distance"] / 2,
            clip["global_joint_positions"],
            clip["global_joint_rotations"],
            headings,
            clip["global_root_positions"][:, ::2],
            durations(entry["allowed_tokens"]),
            key=entry["key"],
        )


def write_recipe_bundle(folder, size):
    return write_bundle(
        folder,
        name=f"recipe-{size}",
        source="recipe weights",
        licence="Apache-2.0",
        architecture=ARCHITECTURES[size],
        weights=recipe_weights(size),
        statistics=statistics(),
        styles=styles(),
    )


def assert_close(actual, expected):
    """The recording's tolerance for normalised values and logits."""
    np.testing.assert_allclose(actual, expected, atol=1e-3, rtol=1e-5)


def assert_same_qpos(actual, expected):
    """Within 0.1 mm and 1e-3 rad."""
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual[:, :3], expected[:, :3], atol=1e-4, rtol=0)
    np.testing.assert_allclose(actual[:, 7:], expected[:, 7:], atol=1e-3, rtol=0)
    sign = np.sign((actual[:, 3:7] * expected[:, 3:7]).sum(-1, keepdims=True))
    assert 2 * np.linalg.norm(sign * actual[:, 3:7] - expected[:, 3:7], axis=-1).max() < 1e-3
