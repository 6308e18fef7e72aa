/**
 * Poses a humanoid as the G1, one frame at a time.
 *
 * The server has put both in one pose. From there, each body part turns as the G1's link does. The
 * feet follow the G1's, scaled by the ratio of the legs, and the legs reach them by two-bone IK. So
 * a foot that the G1 has planted is planted on any proportions.
 */

import { forwardKinematics } from "./skeleton.js";
import {
  FORWARD,
  IDENTITY,
  LEFT,
  UP,
  about,
  add,
  blend,
  cross,
  invert,
  length,
  mix,
  multiply,
  normalize,
  rotate,
  scaled,
  subtract,
  swing,
} from "./rotations.js";

/** @import { FittedRig, Joint } from "./api.js" */
/** @import { Quaternion, Vector } from "./rotations.js" */
/** @import { Transform } from "./skeleton.js" */

/** @typedef {Record<string, Transform>} Links The G1's, with rotations from the common pose. */

const SIDES = ["left", "right"];
const G1_HEEL = [0, -0.035, -0.05]; // m from the ankle
const G1_TOE = [0, -0.035, 0.14];
const HEEL = 0.06; // leg lengths behind the ankle
const TOE = 0.16; // leg lengths ahead of it, at least, for a rig that has none
const REACH = 0.998; // of a leg's length; a knee snaps as it locks
const MAX_HIP_DROP = 0.15; // leg lengths
const PIVOT_BLEND = 0.03; // rad of pitch, over which a foot's pivot moves from toe to heel
const STEP_TURN = 0.15; // m of a toe's travel, over which its offset catches up with its heading
const AIRBORNE = 0.08; // m; a G1's foot this high no longer pulls the hips down or bends a toe

/** Maps qpos to the joints of one rig. */
export class Retargeter {
  #joints;
  #rig;
  #reference;
  #footLength;
  /** @type {Map<string, Transform>} By side: the G1's toe, and the turn of the offset from it. */
  #lastToes = new Map();

  /**
   * @param {Joint[]} joints The G1's.
   * @param {FittedRig} rig
   * @param {number} [footLength] From ankle to tip in leg lengths, for a rig without toes.
   */
  constructor(joints, rig, footLength = 0) {
    this.#footLength = Math.max(footLength, TOE);
    this.#joints = joints;
    this.#rig = rig;
    this.#reference = forwardKinematics(joints, rig.qpos);
  }

  /**
   * The body's joints by index: positions in the rig's unit, and world rotations from its rest
   * pose. Every other joint follows its parent.
   * @param {ArrayLike<number>} qpos
   */
  pose(qpos) {
    const links = forwardKinematics(this.#joints, qpos);
    for (const [name, link] of Object.entries(links)) {
      link.rotation = multiply(link.rotation, invert(this.#reference[name].rotation));
    }
    const feet = SIDES.map((side) => this.#foot(side, links));
    const hips = this.#hips(links, feet);
    /** @type {Map<number, Transform>} */
    const posed = new Map();
    this.#poseUpperBody(posed, links, hips);
    SIDES.forEach((side, n) => this.#poseLeg(posed, side, links, hips, feet[n]));
    for (const [joint, each] of posed) {
      each.rotation = multiply(each.rotation, this.#rig.rotations_xyzw[joint]);
    }
    return posed;
  }

  /** @param {string} part Its joint's position in the common pose is returned. */
  #at(part) {
    return this.#rig.positions[this.#rig.parts[part]];
  }

  /** @param {string} side The lengths of its thigh and shin are returned. */
  #legBones(side) {
    const [hip, knee, ankle] = ["hip", "knee", "ankle"].map((part) => this.#at(`${side}_${part}`));
    return [length(subtract(knee, hip)), length(subtract(ankle, knee))];
  }

  /**
   * Where a joint is when its body part has a transform.
   * @param {Transform} part
   * @param {Vector} origin The part's position in the common pose.
   * @param {number} joint
   */
  #carried({ position, rotation }, origin, joint) {
    return add(position, rotate(rotation, subtract(this.#rig.positions[joint], origin)));
  }

  /**
   * A foot's ankle. The foot rolls over its heel or its toe where the G1's does.
   * @param {string} side
   * @param {Links} links
   * @returns {Transform & {grounded: number}} `grounded` is from 0 to 1.
   */
  #foot(side, links) {
    const name = `${side}_ankle_roll_skel`;
    const { position, rotation } = links[name];
    const [thigh, shin] = this.#legBones(side);
    const { scale } = this.#rig;
    const ankle = this.#at(`${side}_ankle`);
    const heel = [0, -ankle[1], -HEEL * (thigh + shin)];
    const toe =
      this.#at(`${side}_toe`) ?? add(ankle, [0, -ankle[1], this.#footLength * (thigh + shin)]);
    const [robotsHeel, robotsToe] = [G1_HEEL, G1_TOE].map((point) =>
      add(position, rotate(rotation, point)),
    );

    // The offset from the G1's toe turns only while that toe travels, or a pivoting foot would slide.
    const last = this.#lastToes.get(side);
    const share = last ? clamp(length(subtract(robotsToe, last.position)) / STEP_TURN) : 1;
    const turn = blend(last?.rotation ?? IDENTITY, yaw(rotation), share);
    this.#lastToes.set(side, { position: robotsToe, rotation: turn });
    const apart = rotate(turn, add(toe, add(this.#reference[name].position, G1_TOE), -scale));
    const placed = add(add(apart, robotsToe, scale), rotate(rotation, subtract(ankle, toe)));

    const onHeel = clamp(rotate(rotation, FORWARD)[1] / PIVOT_BLEND);
    placed[1] += onHeel * (scale * robotsHeel[1] - add(placed, rotate(rotation, heel))[1]);
    const grounded = 1 - clamp(Math.min(robotsHeel[1], robotsToe[1]) / AIRBORNE);
    return { position: placed, rotation, grounded };
  }

  /**
   * The point between the hips, lowered where a leg would not reach its foot.
   * @param {Links} links
   * @param {(Transform & {grounded: number})[]} feet
   * @returns {Transform & {origin: Vector}}
   */
  #hips(links, feet) {
    /** @param {Links} pose */
    const middle = (pose) =>
      mix(pose.left_hip_pitch_skel.position, pose.right_hip_pitch_skel.position, 0.5);
    const { scale, parts } = this.#rig;
    const { rotation } = links.pelvis_skel;
    const origin = mix(this.#at("left_hip"), this.#at("right_hip"), 0.5);
    const apart = rotate(yaw(rotation), add(origin, middle(this.#reference), -scale));
    const hips = { position: add(apart, middle(links), scale), rotation, origin };
    const drops = SIDES.map((side, n) => {
      const [thigh, shin] = this.#legBones(side);
      const [x, y, z] = subtract(
        this.#carried(hips, origin, parts[`${side}_hip`]),
        feet[n].position,
      );
      const highest = Math.sqrt(Math.max((REACH * (thigh + shin)) ** 2 - x * x - z * z, 0));
      return feet[n].grounded * clamp(y - highest, 0, MAX_HIP_DROP * (thigh + shin));
    });
    hips.position[1] -= Math.max(...drops);
    return hips;
  }

  /**
   * @param {Map<number, Transform>} posed
   * @param {Links} links
   * @param {Transform & {origin: Vector}} hips
   */
  #poseUpperBody(posed, links, hips) {
    const { parts, spine, positions } = this.#rig;
    /** @type {(from: typeof hips, joint: number, rotation: Quaternion) => typeof hips} */
    const attach = (from, joint, rotation) => {
      if (joint === undefined) return from; // a rig may have no head and no collarbones
      const position = this.#carried(from, from.origin, joint);
      posed.set(joint, { position, rotation });
      return { position, rotation, origin: positions[joint] };
    };
    const trunk = links.waist_pitch_skel.rotation;
    const chest = spine.reduce(
      (below, joint, n) =>
        attach(below, joint, blend(hips.rotation, trunk, (n + 1) / spine.length)),
      attach(hips, parts.pelvis, hips.rotation),
    );
    attach(chest, parts.head, trunk);
    for (const side of SIDES) {
      const link = (/** @type {string} */ name) => links[`${side}_${name}_skel`].rotation;
      const collar = attach(chest, parts[`${side}_collar`], trunk);
      const shoulder = attach(collar, parts[`${side}_shoulder`], link("shoulder_yaw"));
      // Skin collapses at a wrist that has all of the hand's twist, so the forearm takes half.
      const forearm = blend(link("elbow"), link("wrist_roll"), 0.5);
      const elbow = attach(shoulder, parts[`${side}_elbow`], forearm);
      attach(elbow, parts[`${side}_wrist`], link("wrist_yaw"));
    }
  }

  /**
   * @param {Map<number, Transform>} posed
   * @param {string} side
   * @param {Links} links
   * @param {Transform & {origin: Vector}} hips
   * @param {Transform & {grounded: number}} foot
   */
  #poseLeg(posed, side, links, hips, foot) {
    const { parts, positions } = this.#rig;
    const [hip, knee, ankle, toe] = ["hip", "knee", "ankle", "toe"].map(
      (p) => parts[`${side}_${p}`],
    );
    const [thigh, shin] = this.#legBones(side);
    const socket = this.#carried(hips, hips.origin, hip);
    const leg = subtract(foot.position, socket);
    const span = clamp(length(leg), 1.001 * Math.abs(thigh - shin) + 1e-6 * shin, thigh + shin);
    const along = normalize(leg);
    const ahead = normalize(cross(along, rotate(links[`${side}_knee_skel`].rotation, LEFT)));
    const down = (thigh ** 2 - shin ** 2 + span ** 2) / (2 * span);
    const out = Math.sqrt(Math.max(thigh ** 2 - down ** 2, 0));
    const kneeAt = add(socket, add(scaled(along, down), ahead, out));
    const ankleAt = add(socket, along, span);

    /** @type {(joint: number, end: number, link: string, from: Vector, to: Vector) => void} */
    const aim = (joint, end, link, from, to) => {
      const { rotation } = links[`${side}_${link}_skel`];
      const bone = rotate(rotation, subtract(positions[end], positions[joint]));
      posed.set(joint, {
        position: from,
        rotation: multiply(swing(bone, subtract(to, from)), rotation),
      });
    };
    aim(hip, knee, "hip_yaw", socket, kneeAt);
    aim(knee, ankle, "knee", kneeAt, ankleAt);
    const placed = { position: ankleAt, rotation: foot.rotation };
    posed.set(ankle, placed);
    if (toe === undefined) return;
    const pitch = Math.asin(clamp(-rotate(foot.rotation, FORWARD)[1]));
    posed.set(toe, {
      position: this.#carried(placed, positions[ankle], toe),
      rotation: multiply(foot.rotation, about(LEFT, -foot.grounded * pitch)),
    });
  }
}

/**
 * The turn about the vertical in a rotation. It is read from the left axis, which pitch leaves be.
 * @param {Quaternion} rotation
 */
function yaw(rotation) {
  const [x, , z] = rotate(rotation, LEFT);
  return about(UP, Math.atan2(-z, x));
}

/** @param {number} value */
function clamp(value, low = 0, high = 1) {
  return Math.min(Math.max(value, low), high);
}
