/** A visitor's own character, which is drawn in place of their robot. */

import {
  Box3,
  CapsuleGeometry,
  Group,
  LoadingManager,
  Mesh,
  MeshStandardMaterial,
  SphereGeometry,
  Texture,
  Vector3,
} from "../vendor/three.min.js";
import { lightByStudio } from "./lighting.js";

/** @import { Character } from "../client/character.js" */
/** @import { Robot } from "../client/robot.js" */
/** @import { Object3D } from "../vendor/three.min.js" */

const MAX_BYTES = 128 * 2 ** 20;
const ROBOT_HEIGHT = 1.3; // m
const MAX_SIZE = 4;
const COMPRESSED = /DRACO|KTX2|Meshopt/;
const LIMBS = ["left", "right"].flatMap((side) => [
  ["pelvis", ...["hip", "knee", "ankle", "toe"].map((part) => `${side}_${part}`)],
  ["chest", ...["shoulder", "elbow", "wrist"].map((part) => `${side}_${part}`)],
]);

/** Its legs are scaled to the robot's, so that it goes where the robot would. */
export class WornCharacter extends Group {
  /** Its height over the robot's, from 1 to `MAX_SIZE`. */
  size;

  /**
   * Loads a GLB or a VRM. Rejects if it cannot be read, or is not a humanoid.
   * @param {Blob} file
   * @param {Robot} robot
   */
  static async load(file, robot) {
    if (file.size > MAX_BYTES) throw new Error(`A character is at most ${MAX_BYTES >> 20} MiB.`);
    const { GLTFLoader } = await import("../vendor/gltf-loader.min.js");
    // A file's references to other files are not followed.
    const manager = new LoadingManager().setURLModifier((url) =>
      /^(blob|data):/.test(url) ? url : "data:,",
    );
    const loading = new GLTFLoader(manager).parseAsync(await file.arrayBuffer(), "");
    const gltf = await loading.catch(({ message }) => {
      throw new Error(
        COMPRESSED.test(message)
          ? "Its meshes or textures are compressed. Export it without Draco, meshopt and KTX2."
          : "It is damaged, or needs files beside it. Export it as one GLB.",
      );
    });
    return new WornCharacter(gltf.scene, await robot.wear(gltf));
  }

  /**
   * @param {Object3D} model
   * @param {Character} character
   */
  constructor(model, character) {
    super();
    this.character = character;
    model.scale.divideScalar(character.scale);
    this.add(model).updateMatrixWorld(true);
    if (!meshesOf(model).length) addStickFigure(character.nodes);
    for (const mesh of meshesOf(model)) {
      mesh.castShadow = true;
      mesh.frustumCulled = false; // its bounds are those of one pose
      for (const material of [mesh.material].flat()) {
        if (material instanceof MeshStandardMaterial) lightByStudio(material);
      }
    }
    const { min, max } = new Box3().setFromObject(model);
    this.size = Math.min(Math.max((max.y - min.y) / ROBOT_HEIGHT, 1), MAX_SIZE);
  }

  /** Takes it out of the scene, and frees its memory on the GPU. */
  dispose() {
    this.removeFromParent();
    for (const { geometry, material } of meshesOf(this)) {
      const materials = [material].flat();
      const textures = materials.flatMap(Object.values).filter((each) => each instanceof Texture);
      for (const each of [geometry, ...materials, ...textures]) each.dispose();
    }
  }
}

/** @param {Object3D} model */
function meshesOf(model) {
  return /** @type {Mesh[]} */ (model.getObjectsByProperty("isMesh", true));
}

/**
 * Gives a bare skeleton something to be seen by.
 * @param {Record<string, Object3D>} nodes By body part.
 */
function addStickFigure(nodes) {
  const material = new MeshStandardMaterial({ color: 0x3d8bd9, roughness: 0.55 });
  const place = (/** @type {string} */ part) => nodes[part].getWorldPosition(new Vector3());
  for (const chain of [["pelvis", "chest", "head"], ...LIMBS]) {
    chain
      .filter((part) => part in nodes)
      .reduce((from, to) => {
        const [start, bone] = [place(from), place(to).sub(place(from))];
        const stick = new Mesh(new CapsuleGeometry(0.04, bone.length()), material);
        stick.position.copy(start).addScaledVector(bone, 0.5);
        stick.quaternion.setFromUnitVectors(new Vector3(0, 1, 0), bone.normalize());
        nodes[from].attach(stick);
        return to;
      });
  }
  if (!nodes.head) return;
  const head = new Mesh(new SphereGeometry(0.1), material);
  head.position.copy(place("head")).y += 0.08;
  nodes.head.attach(head);
}
