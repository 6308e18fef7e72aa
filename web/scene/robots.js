/** Instanced robots: one draw call for each part of the body, however many robots there are. */

import { forwardKinematics } from "../client/skeleton.js";
import {
  DynamicDrawUsage,
  Group,
  InstancedMesh,
  Matrix4,
  Quaternion,
} from "../vendor/three.min.js";
import { ContactShadows } from "./floor.js";

/** @import { Part } from "./body.js" */
/** @import { Qpos } from "../client/index.js" */
/** @import { Joint } from "../client/api.js" */

const ANKLES = ["left_ankle_roll_skel", "right_ankle_roll_skel"];

/** A group of robots that share one body. */
export class Robots extends Group {
  #joints;
  #meshes;
  #contactShadows;

  /**
   * @param {Joint[]} joints
   * @param {Part[]} parts
   * @param {number} capacity The most robots that will be shown.
   * @param {{shadows?: boolean, contactShadows?: boolean}} [options]
   * @throws If a part's joint is not in the skeleton.
   */
  constructor(joints, parts, capacity, { shadows = true, contactShadows = true } = {}) {
    super();
    this.#joints = joints;
    this.#contactShadows = new ContactShadows(ANKLES.length * capacity);
    if (contactShadows) this.add(this.#contactShadows);
    this.#meshes = parts.map(({ joint, geometry, material }) => {
      if (!joints.some(({ name }) => name === joint))
        throw new Error(`The skeleton has no joint ${joint}.`);
      const mesh = new InstancedMesh(geometry, material, capacity);
      mesh.instanceMatrix.setUsage(DynamicDrawUsage);
      mesh.castShadow = mesh.receiveShadow = shadows;
      mesh.frustumCulled = false; // its bounds would be those of the first pose
      this.add(mesh);
      return { mesh, joint };
    });
  }

  /**
   * Shows one robot in each pose.
   * @param {Qpos[]} poses
   */
  show(poses) {
    this.visible = poses.length > 0;
    const [matrix, quaternion] = [new Matrix4(), new Quaternion()];
    poses.forEach((qpos, robot) => {
      const world = forwardKinematics(this.#joints, qpos);
      /** @param {string} joint */
      const matrixOf = (joint) => {
        const {
          position: [x, y, z],
          rotation,
        } = world[joint];
        return matrix
          .makeRotationFromQuaternion(quaternion.fromArray(rotation))
          .setPosition(x, y, z);
      };
      for (const { mesh, joint } of this.#meshes) mesh.setMatrixAt(robot, matrixOf(joint));
      ANKLES.forEach((joint, side) =>
        this.#contactShadows.setFoot(2 * robot + side, matrixOf(joint)),
      );
    });
    this.#contactShadows.count = ANKLES.length * poses.length;
    this.#contactShadows.instanceMatrix.needsUpdate = true;
    for (const { mesh } of this.#meshes) {
      mesh.count = poses.length;
      mesh.instanceMatrix.needsUpdate = true;
    }
  }
}
