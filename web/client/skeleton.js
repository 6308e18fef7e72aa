/** Forward kinematics of the skeleton that the server describes. */

import { rootPosition } from "./qpos.js";
import { IDENTITY, LEFT, about, add, multiply, rotate } from "./rotations.js";

/** @import { Joint } from "./api.js" */
/** @import { Quaternion, Vector } from "./rotations.js" */

/** @typedef {{position: Vector, rotation: Quaternion}} Transform In the world, with Y up. */

/**
 * Each joint's transform, by its name.
 * @param {Joint[]} joints
 * @param {ArrayLike<number>} qpos
 */
export function forwardKinematics(joints, qpos) {
  /** @type {Record<string, Transform>} */
  const world = {};
  for (const { name, parent, offset, column, axis, mount_xyzw } of joints) {
    if (parent < 0) {
      world[name] = { position: rootPosition(qpos), rotation: [5, 6, 4, 3].map((i) => qpos[i]) };
      continue;
    }
    const { position, rotation } = world[joints[parent].name];
    const local = multiply(mount_xyzw ?? IDENTITY, about(axis ?? LEFT, column ? qpos[column] : 0));
    world[name] = {
      position: add(position, rotate(rotation, offset)),
      rotation: multiply(rotation, local),
    };
  }
  return world;
}
