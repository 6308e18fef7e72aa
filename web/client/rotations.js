/** Vectors and unit quaternions (XYZW), as plain arrays. No function changes its arguments. */

/**
 * @typedef {number[]} Vector
 * @typedef {number[]} Quaternion
 */

export const [LEFT, UP, FORWARD] = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]; // prettier-ignore
export const IDENTITY = [0, 0, 0, 1];

/** @type {(a: Vector, b: Vector, factor?: number) => Vector} `a + factor * b` */
export const add = (a, b, factor = 1) => a.map((value, i) => value + factor * b[i]);
/** @type {(a: Vector, b: Vector) => Vector} */
export const subtract = (a, b) => add(a, b, -1);
/** @type {(a: Vector, factor: number) => Vector} */
export const scaled = (a, factor) => a.map((value) => factor * value);
/** @type {(a: Vector, b: Vector, fraction: number) => Vector} */
export const mix = (a, b, fraction) => add(a, subtract(b, a), fraction);
/** @type {(a: Vector, b: Vector) => number} */
export const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
/** @type {(a: Vector) => number} */
export const length = (a) => Math.hypot(...a);
/** @type {(a: Vector) => Vector} */
export const normalize = (a) => scaled(a, 1 / (length(a) || 1));
/** @type {(a: Vector, b: Vector) => Vector} */
export const cross = ([x, y, z], [u, v, w]) => [y * w - z * v, z * u - x * w, x * v - y * u];
/** @type {(rotation: Quaternion) => Quaternion} */
export const invert = ([x, y, z, w]) => [-x, -y, -z, w];

/** @type {(a: Quaternion, b: Quaternion) => Quaternion} The rotation by `b`, and then by `a`. */
export const multiply = ([ax, ay, az, aw], [bx, by, bz, bw]) => [
  aw * bx + ax * bw + ay * bz - az * by,
  aw * by + ay * bw + az * bx - ax * bz,
  aw * bz + az * bw + ax * by - ay * bx,
  aw * bw - ax * bx - ay * by - az * bz,
];

/**
 * @param {Quaternion} rotation
 * @param {Vector} vector
 */
export function rotate(rotation, vector) {
  const twice = scaled(cross(rotation, vector), 2);
  return add(add(vector, twice, rotation[3]), cross(rotation, twice));
}

/**
 * The rotation about a unit axis.
 * @param {Vector} axis
 * @param {number} radians
 */
export function about(axis, radians) {
  return [...scaled(axis, Math.sin(radians / 2)), Math.cos(radians / 2)];
}

/**
 * The shortest rotation from one direction to another, which must not be opposite.
 * @param {Vector} from
 * @param {Vector} to
 */
export function swing(from, to) {
  return normalize([...cross(from, to), length(from) * length(to) + dot(from, to)]);
}

/**
 * A rotation between two others, along the shortest path.
 * @param {Quaternion} from
 * @param {Quaternion} to
 * @param {number} fraction
 */
export function blend(from, to, fraction) {
  return normalize(mix(from, scaled(to, dot(from, to) < 0 ? -1 : 1), fraction));
}
