/** Instanced robots: one draw call for each part of the body, however many robots there are. */

import { ContactShadows } from "./floor.js";
import { DynamicDrawUsage, Group, InstancedMesh } from "../vendor/three.min.js";

/** @import { Part } from "./body.js" */
/** @import { Qpos } from "../client/qpos.js" */
/** @import { Skeleton } from "./skeleton.js" */

const ANKLES = ["left_ankle_roll_skel", "right_ankle_roll_skel"];

/** A group of robots that share one body. */
export class Robots extends Group {
  #skeleton;
  #meshes;
  #ankles;
  #contactShadows;

  /**
   * @param {Skeleton} skeleton
   * @param {Part[]} parts
   * @param {number} capacity The most robots that will be shown.
   * @param {{shadows?: boolean, contactShadows?: boolean}} [options]
   * @throws If a part's joint is not in the skeleton.
   */
  constructor(skeleton, parts, capacity, { shadows = true, contactShadows = true } = {}) {
    super();
    this.#skeleton = skeleton;
    this.#ankles = ANKLES.map((name) => skeleton.names.indexOf(name));
    this.#contactShadows = new ContactShadows(ANKLES.length * capacity);
    if (contactShadows) this.add(this.#contactShadows);
    this.#meshes = parts.map(({ joint, geometry, material }) => {
      if (!skeleton.names.includes(joint)) throw new Error(`The skeleton has no joint ${joint}.`);
      const mesh = new InstancedMesh(geometry, material, capacity);
      mesh.instanceMatrix.setUsage(DynamicDrawUsage);
      mesh.castShadow = mesh.receiveShadow = shadows;
      mesh.frustumCulled = false; // its bounds would be those of the first pose
      this.add(mesh);
      return { mesh, joint: skeleton.names.indexOf(joint) };
    });
  }

  /**
   * Shows one robot in each pose.
   * @param {Qpos[]} poses
   */
  show(poses) {
    this.visible = poses.length > 0;
    poses.forEach((qpos, robot) => {
      const world = this.#skeleton.worldMatrices(qpos);
      for (const { mesh, joint } of this.#meshes) mesh.setMatrixAt(robot, world[joint]);
      this.#ankles.forEach((joint, side) =>
        this.#contactShadows.setFoot(2 * robot + side, world[joint]),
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
