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

/**
 * The way the pelvis faces.
 * @param {Qpos} qpos
 */
export function heading([, , , w, x, y, z]) {
  return Math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z);
}

/**
 * The pose in a world that is turned about its origin and then moved.
 * @param {Qpos} qpos
 * @param {[x: number, z: number]} by
 * @param {number} [radians]
 */
export function moved(qpos, [x, z], radians = 0) {
  const turned = qpos.slice();
  for (const [a, b, angle] of [
    [0, 1, radians],
    [3, 6, radians / 2],
    [4, 5, radians / 2],
  ]) {
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    [turned[a], turned[b]] = [cos * qpos[a] - sin * qpos[b], sin * qpos[a] + cos * qpos[b]];
  }
  turned[0] += z;
  turned[1] += x;
  return turned;
}

/** @param {number} radians */
export function wrapAngle(radians) {
  return radians - 2 * Math.PI * Math.round(radians / (2 * Math.PI));
}
