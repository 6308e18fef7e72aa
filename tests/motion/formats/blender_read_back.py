"""With Blender's `bpy` package: import files, record where the bones go, and export each one again.

Usage: python blender_read_back.py RESULT.json FILE...
"""

import json
import sys
from pathlib import Path

import bpy

result, *paths = sys.argv[1:]
found = []
for path in paths:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps = 30
    if path.endswith(".bvh"):
        bpy.ops.import_anim.bvh(filepath=path, global_scale=0.01, frame_start=0)
    else:
        bpy.ops.import_scene.gltf(filepath=path)
    armature = next(each for each in scene.objects if each.type == "ARMATURE")
    scene.frame_start, scene.frame_end = map(round, armature.animation_data.action.frame_range)
    positions = []
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        heads = [armature.matrix_world @ bone.head for bone in armature.pose.bones]
        positions.append([[head.x, head.z, -head.y] for head in heads])
    meshes = [each for each in scene.objects if each.type == "MESH" and each.parent]
    found.append(
        {
            "names": [bone.name for bone in armature.pose.bones],
            "positions": positions,
            "vertices": sum(len(each.data.vertices) for each in meshes),
        }
    )
    bpy.ops.export_scene.gltf(filepath=f"{path}.again.glb")
    if path.endswith(".bvh"):
        bpy.ops.export_anim.bvh(filepath=f"{path}.again.bvh")
Path(result).write_text(json.dumps(found))
