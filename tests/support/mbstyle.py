"""Write the GGUF files of motion-bricks.cpp, with the `gguf` library's own writer."""

import gguf
import numpy as np


def write_gguf(path, metadata, tensors, architecture="motionbricks"):
    """`metadata` has keys without their `motionbricks.`; a value of None is left out."""
    writer = gguf.GGUFWriter(path, architecture)
    adders = {str: writer.add_string, int: writer.add_uint32, float: writer.add_float32}
    for key, value in metadata.items():
        if value is not None:
            adders.get(type(value), writer.add_array)(f"motionbricks.{key}", value)
    for name, tensor in sorted(tensors.items()):
        if isinstance(tensor, tuple):  # raw bytes and their type
            writer.add_tensor(name, tensor[0], raw_dtype=tensor[1])
        elif tensor is not None:
            writer.add_tensor(name, np.ascontiguousarray(tensor))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def write_mbstyle(path, style, tensors=(), **metadata):
    """`style` as an .mbstyle, with any tensors and metadata replaced."""
    usual_metadata = {
        "format_version": 1,
        "component": "style",
        "skeleton": "g1skel34",
        "style_name": style.name,
        "style_speed": float(style.speed),
        "style_frames": len(style),
        "style_index": 0,
    }
    usual_tensors = {
        "allowed_tokens": np.isin(np.arange(6, 17), style.durations).astype(np.int32),
        "global_headings": style.headings,
        "global_joint_positions": style.positions,
        "global_joint_rotations": style.rotations.reshape(-1, 34, 9),
        "global_root_positions": np.insert(style.track, 1, 0, axis=1),
    }
    return write_gguf(path, usual_metadata | metadata, usual_tensors | dict(tensors))
