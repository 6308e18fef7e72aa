/** The procedural geometry that the robot's body is made of. Sizes are in metres. */

import {
  BufferGeometry,
  CatmullRomCurve3,
  Float32BufferAttribute,
  MathUtils,
  TubeGeometry,
  Vector3,
} from "../vendor/three.min.js";

/**
 * @typedef {[x: number, y: number, z: number]} Point
 * @typedef {[y: number, halfWidth: number, halfDepth: number, z?: number]} Section
 */

const SIDES = 24;
const RINGS_PER_SECTION = 3;
const BEVEL_RINGS = 3;

/**
 * A smooth, closed surface through cross-sections, which are listed upwards along Y.
 * @param {Section[]} sections
 * @param {{boxiness?: number, bevel?: number}} options A boxiness of 2 is an ellipse; more is
 *   squarer. The bevel rounds both ends off.
 */
export function loft(sections, { boxiness = 2.8, bevel = 0.008 } = {}) {
  const rings = splineRings(sections);
  const [bottom, top] = [rings[0], rings[rings.length - 1]];
  return geometryFromRings(
    [...capRings(bottom, -bevel).reverse(), ...rings, ...capRings(top, bevel)],
    boxiness,
  );
}

/**
 * A loft along Z. Its sections are [z, half width, half height, y].
 * @param {Section[]} sections
 * @param {Parameters<typeof loft>[1]} [options]
 */
export function loftAlongZ(sections, options) {
  /** @type {Section[]} */
  const standing = sections.map(([z, width, height, y = 0]) => [z, width, height, -y]);
  return loft(standing, options).rotateX(Math.PI / 2);
}

/**
 * A cylinder with rounded edges, such as a motor's housing.
 * @param {"x" | "y" | "z"} axis
 * @param {number} radius
 * @param {number} length
 * @param {Point} centre
 */
export function roundedCylinder(axis, radius, length, centre = [0, 0, 0]) {
  const bevel = Math.min(radius / 5, length / 3);
  const end = length / 2 - bevel;
  /** @type {Section[]} */
  const ends = [-end, end].map((y) => [y, radius, radius]);
  const upright = loft(ends, { boxiness: 2, bevel });
  if (axis === "x") upright.rotateZ(Math.PI / 2);
  if (axis === "z") upright.rotateX(Math.PI / 2);
  return upright.translate(...centre);
}

/**
 * A thin, closed tube through points.
 * @param {Point[]} points
 * @param {number} radius
 */
export function closedTube(points, radius) {
  const curve = new CatmullRomCurve3(
    points.map((point) => new Vector3(...point)),
    true,
  );
  return new TubeGeometry(curve, 2 * SIDES, radius, 6, true).deleteAttribute("uv");
}

/**
 * A copy for the other side of the body.
 * @param {BufferGeometry} geometry
 */
export function mirrored(geometry) {
  const copy = geometry.clone().scale(-1, 1, 1);
  copy.index?.array.reverse(); // a mirror turns the triangles inside out
  return copy;
}

/**
 * Rings on a spline through the sections.
 * @param {Section[]} sections
 * @returns {number[][]}
 */
function splineRings(sections) {
  const full = sections.map(([y, width, depth, z = 0]) => [y, width, depth, z]);
  if (full.length === 2) return full;
  const steps = RINGS_PER_SECTION * (full.length - 1);
  /** @param {(section: number[]) => Vector3} pick */
  const spline = (pick) =>
    new CatmullRomCurve3(full.map(pick), false, "catmullrom").getPoints(steps);
  const sizes = spline(([y, width, depth]) => new Vector3(y, width, depth));
  const centres = spline(([, , , z]) => new Vector3(z));
  return sizes.map((size, ring) => [...size, centres[ring].x]);
}

/**
 * The rings that close an end: a quarter circle, then a flat face.
 * @param {number[]} ring
 * @param {number} bevel Negative at the bottom.
 */
function capRings([y, width, depth, z], bevel) {
  const radius = Math.min(Math.abs(bevel), 0.9 * width, 0.9 * depth);
  const rings = Array.from({ length: BEVEL_RINGS }, (_, step) => {
    const angle = MathUtils.lerp(0.2, Math.PI / 2, step / (BEVEL_RINGS - 1));
    const inset = radius * (1 - Math.cos(angle));
    return [y + bevel * Math.sin(angle), width - inset, depth - inset, z];
  });
  return [...rings, [y + bevel, 0, 0, z]];
}

/**
 * @param {number[][]} rings
 * @param {number} boxiness The exponent of each ring's superellipse.
 */
function geometryFromRings(rings, boxiness) {
  /** @param {number} value */
  const squared = (value) => Math.sign(value) * Math.abs(value) ** (2 / boxiness);
  const positions = [];
  const triangles = [];
  for (const [ring, [y, width, depth, z]] of rings.entries()) {
    for (let side = 0; side < SIDES; side += 1) {
      const angle = (2 * Math.PI * (side + 0.5)) / SIDES;
      positions.push(width * squared(Math.sin(angle)), y, z + depth * squared(Math.cos(angle)));
      const [here, next] = [side, (side + 1) % SIDES].map((index) => ring * SIDES + index);
      if (ring > 0) triangles.push(here - SIDES, next - SIDES, next, here - SIDES, next, here);
    }
  }
  const geometry = new BufferGeometry().setIndex(triangles);
  geometry.setAttribute("position", new Float32BufferAttribute(positions, 3));
  geometry.computeVertexNormals();
  return geometry;
}
