/**
 * Poses a Three.js model as the robot. Three.js is not imported: the model's own objects do the
 * matrix work, so the page's own version is the one that runs.
 */

import { heading, rootPosition } from "./qpos.js";
import { Retargeter } from "./retarget.js";
import { IDENTITY, UP, about, invert, multiply, scaled } from "./rotations.js";

/** @import { FittedRig, Joint, Rig } from "./api.js" */
/** @import { Character as PublicCharacter } from "./index.js" */
/** @import { Quaternion } from "./rotations.js" */
/** @import { Bone, Matrix4, Mesh, Object3D, Skeleton, SkinnedMesh } from "../vendor/three.min.js" */
/** @import { GLTF } from "../vendor/gltf-loader.min.js" */

/**
 * @typedef {object} Link A node, with its transform in the frame of the model's parent.
 * @property {Object3D} node
 * @property {Link} [above]
 * @property {Matrix4} matrix
 * @property {Quaternion} rotation
 * @property {Quaternion} restRotation
 */

const SOLE = 0.05; // leg lengths above the ankle, up to which a vertex is a foot's

/** @implements {PublicCharacter} */
export class Character {
  #links;
  #firstJoint;
  #retargeter;
  #scalePerSize;
  #size;

  /**
   * Reads a model's skeleton at rest, and has it fitted. Rejects if it is not a humanoid.
   * @param {object} model See `Robot.wear`.
   * @param {Joint[]} joints The G1's.
   * @param {(rig: Rig) => Promise<FittedRig>} fitRig
   */
  static async fit(model, joints, fitRig) {
    const root = rootOf(model);
    const links = linksBelow(root);
    // The wrappers above the first bone, or above the first fork, are not joints.
    const forks = (/** @type {Link} */ link) =>
      links.filter(({ above }) => above === link).length > 1;
    const first = links.findIndex((link) => isBone(link.node) || forks(link));
    if (first < 0) throw new Error("The model has no skeleton.");
    const nodes = links.slice(first).map(({ node }) => node);
    const [x, , z] = root.position.toArray();
    const fitted = await fitRig({
      names: nodes.map(nameOf),
      parents: nodes.map(({ parent }) => (parent ? nodes.indexOf(parent) : -1)),
      positions: links
        .slice(first)
        .map(({ matrix: { elements: e } }) => [e[12] - x, e[13], e[14] - z]),
      skinned: skinnedBones(root)
        .map((bone) => nodes.indexOf(bone))
        .filter((joint) => joint >= 0),
      bones: vrmBones(model, nodes),
    });
    return new Character(links, first, joints, fitted);
  }

  /**
   * @param {Link[]} links
   * @param {number} firstJoint The link that is joint 0 of the fitted rig.
   * @param {Joint[]} joints
   * @param {FittedRig} fitted
   */
  constructor(links, firstJoint, joints, fitted) {
    this.#links = links;
    this.#firstJoint = firstJoint;
    this.#size = links[0].node.scale.y;
    this.#scalePerSize = fitted.scale / this.#size;
    const parts = Object.entries(fitted.parts);
    /** @type {Record<string, Object3D>} By body part. */
    this.nodes = Object.fromEntries(
      parts.map(([part, joint]) => [part, links[firstJoint + joint].node]),
    );
    this.bones = Object.fromEntries(parts.map(([part]) => [part, nameOf(this.nodes[part])]));
    const footLength = this.nodes.left_toe ? 0 : measureFoot(links[0].node, this.nodes);
    this.#retargeter = new Retargeter(joints, fitted, footLength);
  }

  get scale() {
    return this.#scalePerSize * this.#links[0].node.scale.y;
  }

  /** @param {{qpos: ArrayLike<number>}} frame */
  pose({ qpos }) {
    const posed = this.#retargeter.pose(qpos);
    // The model itself goes along, so that a camera can follow it and it is not culled.
    const [{ node: root, restRotation }] = this.#links;
    [root.position.x, , root.position.z] = scaled(rootPosition(qpos), this.scale);
    root.quaternion.fromArray(multiply(about(UP, heading(qpos)), restRotation));

    this.#links.forEach((link, index) => {
      const { node, above, matrix } = link;
      const target = posed.get(index - this.#firstJoint);
      if (target) {
        const rotation = multiply(target.rotation, link.restRotation);
        node.quaternion.fromArray(multiply(invert(above?.rotation ?? IDENTITY), rotation));
        node.position.fromArray(scaled(target.position, root.scale.y / this.#size));
        if (above) node.position.applyMatrix4(matrix.copy(above.matrix).invert());
      }
      update(link);
    });
  }
}

/**
 * The object that is moved: a glTF's scene, or whatever holds a skeleton, or the model itself.
 * @param {Partial<GLTF & Skeleton & SkinnedMesh>} model
 */
function rootOf(model) {
  const bones = model?.bones ?? model?.skeleton?.bones;
  let root = /** @type {Object3D} */ (model?.scene ?? bones?.[0] ?? model);
  if (!root?.isObject3D)
    throw new TypeError("wear takes a loaded glTF, an Object3D or a Skeleton.");
  while (bones && root.parent && root.parent.type !== "Scene") root = root.parent;
  return root;
}

/**
 * The bones, and the nodes between them and the root, parents first. A model that has no bones is
 * made of rigid parts, and all of its nodes count.
 * @param {Object3D} root
 */
function linksBelow(root) {
  /** @type {(node: Object3D) => boolean} */
  const holdsBone = (node) => isBone(node) || node.children.some(holdsBone);
  const counts = holdsBone(root) ? holdsBone : () => true;
  /** @type {(node: Object3D, above?: Link) => Link[]} */
  const visit = (node, above) => {
    const link = {
      node,
      above,
      matrix: node.matrix.clone(),
      rotation: IDENTITY,
      restRotation: IDENTITY,
    };
    update(link);
    link.restRotation = link.rotation;
    return [link, ...node.children.filter(counts).flatMap((child) => visit(child, link))];
  };
  return visit(root);
}

/** @param {Link} link Its transform is computed from its node's, and from the link above. */
function update(link) {
  const { node, above, matrix } = link;
  node.updateMatrix();
  matrix.copy(node.matrix);
  if (above) matrix.premultiply(above.matrix);
  link.rotation = multiply(above?.rotation ?? IDENTITY, node.quaternion.toArray());
}

/** @param {Object3D} node */
function isBone(node) {
  return Boolean(/** @type {Bone} */ (node).isBone);
}

/**
 * A node's name in its file. Three.js drops the dot of a name such as `foot.l`.
 * @param {Object3D} node
 * @returns {string}
 */
function nameOf(node) {
  return node.userData.name ?? node.name;
}

/**
 * The bones that move any vertex, as opposed to a rig's controls.
 * @param {Object3D} root
 */
function skinnedBones(root) {
  /** @type {Set<Object3D>} */
  const found = new Set();
  root.traverse((node) => {
    const { isSkinnedMesh, geometry, skeleton } = /** @type {SkinnedMesh} */ (node);
    const { skinIndex, skinWeight } = isSkinnedMesh ? geometry.attributes : {};
    for (let vertex = 0; vertex < (skinWeight?.count ?? 0); vertex++) {
      for (const get of /** @type {const} */ (["getX", "getY", "getZ", "getW"])) {
        if (skinWeight[get](vertex) > 0) found.add(skeleton.bones[skinIndex[get](vertex)]);
      }
    }
  });
  return [...found];
}

/**
 * How far the meshes reach along the floor from the nearer ankle, in leg lengths.
 * @param {Object3D} root
 * @param {Record<string, Object3D>} nodes By body part.
 */
function measureFoot(root, nodes) {
  const point = root.position.clone();
  root.updateMatrixWorld(true);
  const [hip, ...ankles] = [nodes.left_hip, nodes.left_ankle, nodes.right_ankle].map((node) =>
    node.getWorldPosition(point.clone()),
  );
  const leg = hip.distanceTo(ankles[0]);
  let reach = 0;
  root.traverse((node) => {
    const mesh = /** @type {Mesh} */ (node);
    for (
      let vertex = 0;
      mesh.isMesh && vertex < mesh.geometry.attributes.position.count;
      vertex++
    ) {
      const { x, y, z } = mesh.getVertexPosition(vertex, point).applyMatrix4(mesh.matrixWorld);
      const distance = Math.min(...ankles.map((ankle) => Math.hypot(x - ankle.x, z - ankle.z)));
      if (y < ankles[0].y + SOLE * leg && distance < leg) reach = Math.max(reach, distance);
    }
  });
  return reach / leg;
}

/**
 * The joint of each humanoid bone that a VRM 1.0 or 0.x states; none for any other model.
 * @param {Partial<GLTF>} model
 * @param {Object3D[]} nodes
 * @returns {Record<string, number>}
 */
function vrmBones({ parser }, nodes) {
  const { VRMC_vrm, VRM } = parser?.json.extensions ?? {};
  /** @type {{bone: string, node: number}[]} */
  const stated =
    VRM?.humanoid?.humanBones ??
    Object.entries(VRMC_vrm?.humanoid?.humanBones ?? {}).map(([bone, { node }]) => ({
      bone,
      node,
    }));
  const numbers = nodes.map((node) => parser?.associations.get(node)?.nodes);
  const joints = stated.map(({ bone, node }) => ({ bone, joint: numbers.indexOf(node) }));
  return Object.fromEntries(
    joints.flatMap(({ bone, joint }) => (joint < 0 ? [] : [[bone, joint]])),
  );
}
