/** Arithmetic on rows of MuJoCo qpos: the root's position, its WXYZ quaternion, then the hinges. */

/** @typedef {Float64Array<ArrayBuffer>} Qpos */

export const FPS = 30;
const QUATERNION = [3, 4, 5, 6];
const FIRST_HINGE = 7;

/**
 * `to - from`, the short way round: q and -q are one rotation, and so are angles a turn apart.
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
 * `qpos + scale * offset`, with a unit quaternion.
 * @param {Qpos} qpos
 * @param {Qpos} offset
 */
export function shifted(qpos, offset, scale = 1) {
  const sum = qpos.map((value, i) => value + scale * offset[i]);
  const length = Math.hypot(...QUATERNION.map((i) => sum[i]));
  for (const i of QUATERNION) sum[i] /= length;
  return sum;
}

/**
 * The same pose as `qpos`, in the numbers nearest to those of `other`.
 * @param {Qpos} qpos
 * @param {Qpos} other
 */
export function near(qpos, other) {
  return shifted(other, difference(qpos, other));
}

/**
 * Where the root is over the ground.
 * @param {Qpos} qpos
 * @returns {[x: number, z: number]}
 */
export function ground(qpos) {
  return [qpos[1], qpos[0]];
}

/** @param {number} radians */
export function wrapAngle(radians) {
  return radians - 2 * Math.PI * Math.round(radians / (2 * Math.PI));
}
