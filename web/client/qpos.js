/** Arithmetic on MuJoCo qpos: root position (m), root WXYZ quaternion, then hinge angles (rad). */

/** @import { GroundVector, Qpos } from "./index.js" */

export const FPS = 30;
const QUATERNION = [3, 4, 5, 6];
const FIRST_HINGE = 7;

/**
 * `to - from` along the shortest path: q and -q are one rotation, and so are angles a turn apart.
 * @param {Qpos} to
 * @param {Qpos} from
 */
export function difference(to, from) {
  const sign = QUATERNION.reduce((dot, i) => dot + to[i] * from[i], 0) < 0 ? -1 : 1;
  return to.map((value, i) => {
    if (i >= FIRST_HINGE) return wrapAngle(value - from[i]);
    return (QUATERNION.includes(i) ? sign * value : value) - from[i];
  });
}

/**
 * `qpos + scale * offset`, with the quaternion normalised.
 * @param {Qpos} qpos
 * @param {Qpos} offset
 */
export function addOffset(qpos, offset, scale = 1) {
  const sum = qpos.map((value, i) => value + scale * offset[i]);
  const length = Math.hypot(...QUATERNION.map((i) => sum[i]));
  for (const i of QUATERNION) sum[i] /= length;
  return sum;
}

/**
 * The pose between two others, along the shortest path.
 * @param {Qpos} from
 * @param {Qpos} to
 * @param {number} fraction From 0 to 1.
 */
export function interpolate(from, to, fraction) {
  return addOffset(from, difference(to, from), fraction);
}

/**
 * The root's position in the scene's axes, where Y is up. MuJoCo has Z up.
 * @param {ArrayLike<number>} qpos
 * @returns {[x: number, y: number, z: number]}
 */
export function rootPosition({ 0: z, 1: x, 2: y }) {
  return [x, y, z];
}

/**
 * The root's position on the ground.
 * @param {Qpos} qpos
 * @returns {GroundVector}
 */
export function groundPosition([z, x]) {
  return [x, z];
}

/**
 * The pelvis's heading in radians, from +Z towards +X.
 * @param {ArrayLike<number>} qpos
 */
export function heading({ 3: w, 4: x, 5: y, 6: z }) {
  return Math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z);
}

/**
 * The pose rotated about the vertical axis through the origin, and then translated.
 * @param {Qpos} qpos
 * @param {GroundVector} translation
 * @param {number} [radians]
 */
export function transform(qpos, [x, z], radians = 0) {
  const result = qpos.slice();
  for (const [a, b, angle] of [
    [0, 1, radians],
    [3, 6, radians / 2],
    [4, 5, radians / 2],
  ]) {
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    [result[a], result[b]] = [cos * qpos[a] - sin * qpos[b], sin * qpos[a] + cos * qpos[b]];
  }
  result[0] += z;
  result[1] += x;
  return result;
}

/** @param {number} radians */
function wrapAngle(radians) {
  return radians - 2 * Math.PI * Math.round(radians / (2 * Math.PI));
}
