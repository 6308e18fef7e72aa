/** Forward kinematics of the skeleton that the server describes. */

import { rootPosition } from "../client/qpos.js";
import { Matrix4, Quaternion, Vector3 } from "../vendor/three.min.js";

/** @import { Joint } from "../client/api.js" */
/** @import { Qpos } from "../client/qpos.js" */

const UNSCALED = new Vector3(1, 1, 1);

/** Computes joint transforms from qpos. */
export class Skeleton {
  #joints;
  #world;
  #hingeRotation = new Quaternion();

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
   * Each joint's transform in the world, with Y up. The next call overwrites the matrices.
   * @param {Qpos} qpos
   */
  worldMatrices(qpos) {
    this.#joints.forEach(({ parent, column, position, rotation, axis, mount }, index) => {
      if (parent < 0) {
        position.set(...rootPosition(qpos));
        rotation.set(qpos[5], qpos[6], qpos[4], qpos[3]);
      } else if (column !== null) {
        rotation.multiplyQuaternions(
          mount,
          this.#hingeRotation.setFromAxisAngle(axis, qpos[column]),
        );
      }
      const world = this.#world[index].compose(position, rotation, UNSCALED);
      if (parent >= 0) world.premultiply(this.#world[parent]);
    });
    return this.#world;
  }
}
