/** Forward kinematics of the skeleton that the server describes. */

import { Matrix4, Quaternion, Vector3 } from "./vendor/three.min.js";

/** @import { Qpos } from "./qpos.js" */

/**
 * @typedef {object} Joint
 * @property {string} name
 * @property {number} parent -1 for the root. A parent comes before its children.
 * @property {number[]} offset
 * @property {number} [column] Of qpos, if the joint has a hinge.
 * @property {number[]} [axis]
 * @property {number[]} [mount_xyzw]
 */

const UNSCALED = new Vector3(1, 1, 1);

export class Skeleton {
  #joints;
  #world;
  #turn = new Quaternion();

  /** @param {Joint[]} joints */
  constructor(joints) {
    this.names = joints.map(({ name }) => name);
    this.#world = joints.map(() => new Matrix4());
    this.#joints = joints.map(({ parent, offset, column, axis, mount_xyzw }) => ({
      parent,
      column: column ?? null,
      position: new Vector3().fromArray(offset),
      rotation: new Quaternion(),
      axis: new Vector3().fromArray(axis ?? [0, 0, 0]),
      mount: new Quaternion().fromArray(mount_xyzw ?? [0, 0, 0, 1]),
    }));
  }

  /**
   * Each joint's transform in the world. The next call overwrites them.
   * @param {Qpos} qpos
   */
  pose(qpos) {
    this.#joints.forEach(({ parent, column, position, rotation, axis, mount }, index) => {
      if (parent < 0) {
        position.set(qpos[1], qpos[2], qpos[0]);
        rotation.set(qpos[5], qpos[6], qpos[4], qpos[3]);
      } else if (column !== null) {
        rotation.multiplyQuaternions(mount, this.#turn.setFromAxisAngle(axis, qpos[column]));
      }
      const world = this.#world[index].compose(position, rotation, UNSCALED);
      if (parent >= 0) world.premultiply(this.#world[parent]);
    });
    return this.#world;
  }
}
