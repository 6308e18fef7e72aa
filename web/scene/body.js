/**
 * A procedural body for the G1 skeleton, in the robot's proportions and colours. Each link's solids
 * are in the frame of its joint: +X left, +Y up, +Z forward, in metres.
 */

import { studioMaterial } from "./lighting.js";
import { closedTube, loft, loftAlongZ, mirrored, roundedCylinder } from "./shapes.js";
import { BufferAttribute, BufferGeometry, mergeGeometries } from "../vendor/three.min.js";

/** @import { Meshes } from "../client/api.js" */
/** @import { Material } from "../vendor/three.min.js" */
/** @import { Point } from "./shapes.js" */

/**
 * @typedef {{joint: string, geometry: BufferGeometry, material: Material}} Part
 * @typedef {Record<string, Partial<Record<keyof typeof FINISHES, BufferGeometry[]>>>} Links
 */

const FINISHES = {
  silver: { color: 0xc6cad0, metalness: 0.8, roughness: 0.4 },
  dark: { color: 0x2c3037, metalness: 0.3, roughness: 0.46 },
  visor: { color: 0x05070b, metalness: 0.4, roughness: 0.12 },
  light: { color: 0x000000, emissive: 0x1fb6ff, emissiveIntensity: 1.5 },
};

/** @returns {Part[]} The built-in body, with one part for each link and finish. */
export function bodyParts() {
  const central = Object.entries(trunk());
  const sided = Object.entries({ ...leftLeg(), ...leftArm() });
  return Object.entries(FINISHES).flatMap(([finish, parameters]) => {
    const material = studioMaterial(parameters);
    /** @param {[string, Links[string]]} link */
    const parts = ([name, finishes]) => {
      const solids = finishes[/** @type {keyof typeof FINISHES} */ (finish)];
      return solids ? [{ joint: `${name}_skel`, geometry: mergeGeometries(solids), material }] : [];
    };
    return [
      ...central.flatMap(parts),
      ...sided.flatMap(parts).flatMap(({ joint, geometry }) => [
        { joint: `left_${joint}`, geometry, material },
        { joint: `right_${joint}`, geometry: mirrored(geometry), material },
      ]),
    ];
  });
}

/**
 * The body made of Unitree's meshes.
 * @param {Meshes} meshes
 * @returns {Part[]}
 */
export function meshParts(meshes) {
  const [silver, dark] = [FINISHES.silver, FINISHES.dark].map(studioMaterial);
  return meshes.parts.map((part, number) => {
    const geometry = new BufferGeometry().setIndex([...meshes[`triangles ${number}`][0]]);
    const vertices = Float32Array.from(meshes[`vertices ${number}`][0]);
    geometry.setAttribute("position", new BufferAttribute(vertices, 3)).computeVertexNormals();
    return { joint: part.joint, geometry, material: part.dark ? dark : silver };
  });
}

/** @returns {Links} */
// prettier-ignore
function trunk() {
  const chest = loft([
    [0.034, 0.074, 0.062, 0.004], [0.085, 0.082, 0.067, 0.006], [0.16, 0.099, 0.075, 0.008],
    [0.23, 0.106, 0.076, 0.006], [0.275, 0.102, 0.066, 0.002],
  ], { boxiness: 3.4, bevel: 0.028 });
  const battery = loft([[0.09, 0.046, 0.02, -0.048], [0.24, 0.056, 0.022, -0.058]], { boxiness: 5 });
  const helmet = loft([
    [0.34, 0.032, 0.036, 0.028], [0.368, 0.054, 0.06, 0.013], [0.41, 0.066, 0.074, 0.004],
    [0.445, 0.066, 0.074, 0.004], [0.468, 0.054, 0.062, 0.003], [0.482, 0.034, 0.04, 0.002],
    [0.487, 0.008, 0.01, 0.002],
  ], { boxiness: 2.3, bevel: 0.0003 });
  const visor = loft([
    [0.346, 0.02, 0.016, 0.05], [0.37, 0.042, 0.034, 0.046], [0.41, 0.054, 0.042, 0.045],
    [0.44, 0.053, 0.04, 0.045], [0.456, 0.036, 0.026, 0.046],
  ], { boxiness: 2.3, bevel: 0.004 });
  /** @type {Point[]} */
  const cheek = [
    [0.012, 0.341, 0.066], [0.029, 0.351, 0.06], [0.044, 0.374, 0.057], [0.054, 0.41, 0.056],
    [0.051, 0.442, 0.057], [0.028, 0.456, 0.07],
  ];
  /** @type {Point[]} */
  const otherCheek = cheek.map(([x, y, z]) => [-x, y, z]);
  return {
    pelvis: {
      silver: [loft([
        [-0.135, 0.026, 0.04], [-0.1, 0.04, 0.058], [-0.055, 0.066, 0.064], [-0.025, 0.07, 0.06],
      ], { bevel: 0.014 })],
      dark: [roundedCylinder("x", 0.046, 0.14, [0, -0.1027, 0])],
    },
    waist_yaw: { dark: [roundedCylinder("y", 0.046, 0.06, [0, 0.012, 0])] },
    waist_pitch: {
      silver: [chest],
      dark: [
        battery,
        helmet,
        loft([[-0.02, 0.052, 0.05, 0.004], [0.02, 0.058, 0.05, 0.004]], { boxiness: 2.2 }),
        loft([[0.296, 0.052, 0.046], [0.312, 0.032, 0.032], [0.35, 0.028, 0.03]], { boxiness: 2.2 }),
      ],
      visor: [visor],
      light: [closedTube([...cheek, ...otherCheek.reverse()], 0.0028)],
    },
  };
}

/** @returns {Links} */
// prettier-ignore
function leftLeg() {
  return {
    hip_pitch: {
      dark: [roundedCylinder("x", 0.049, 0.062, [0.036, 0, 0]), roundedCylinder("z", 0.042, 0.086, [0.052, -0.03, 0])],
    },
    hip_roll: {
      silver: [loft([
        [-0.114, 0.046, 0.053, 0.014], [-0.07, 0.048, 0.06, 0.009], [-0.02, 0.046, 0.062, 0.002],
        [0.012, 0.036, 0.057, 0],
      ], { bevel: 0.008 })],
    },
    hip_yaw: {
      silver: [loft([
        [-0.17, 0.036, 0.036, -0.064], [-0.12, 0.042, 0.049, -0.046], [-0.06, 0.046, 0.055, -0.026],
        [-0.007, 0.046, 0.053, -0.012],
      ], { bevel: 0.005 })],
      dark: [roundedCylinder("y", 0.04, 0.03, [0, 0, -0.009])],
    },
    knee: {
      silver: [loft([
        [-0.275, 0.021, 0.024, 0], [-0.22, 0.025, 0.029, -0.001], [-0.15, 0.035, 0.042, -0.007],
        [-0.085, 0.04, 0.049, -0.008], [-0.035, 0.035, 0.04, 0.002],
      ], { bevel: 0.012 }), roundedCylinder("x", 0.022, 0.092)],
      dark: [roundedCylinder("x", 0.041, 0.084)],
    },
    ankle_pitch: { dark: [roundedCylinder("x", 0.022, 0.052)] },
    ankle_roll: {
      dark: [loftAlongZ([
        [-0.052, 0.028, 0.017, -0.017], [-0.01, 0.032, 0.023, -0.012], [0.04, 0.035, 0.019, -0.016],
        [0.09, 0.037, 0.013, -0.022], [0.128, 0.031, 0.009, -0.025],
      ], { boxiness: 4, bevel: 0.014 })],
    },
  };
}

/** @returns {Links} */
// prettier-ignore
function leftArm() {
  const finger = (/** @type {number} */ length) =>
    loftAlongZ([[0, 0.0075, 0.0072], [length, 0.0062, 0.006]], { boxiness: 2, bevel: 0.006 });
  const fingers = [0.04, 0.05, 0.054, 0.048].map((length, index) =>
    finger(length).rotateY(-0.5).translate(0, 0.0152 * (index - 1.5), 0.105));
  const thumb = finger(0.042).rotateX(-0.6).rotateY(-0.4).translate(-0.004, 0.02, 0.062);
  const palm = loftAlongZ([[0.04, 0.017, 0.021], [0.07, 0.016, 0.03], [0.102, 0.011, 0.031]]);
  return {
    shoulder_pitch: { dark: [roundedCylinder("x", 0.037, 0.04, [0.008, 0, 0])] },
    shoulder_roll: {
      silver: [loft([
        [-0.092, 0.031, 0.033], [-0.05, 0.034, 0.038], [0, 0.039, 0.044], [0.026, 0.033, 0.038],
      ], { boxiness: 2.5, bevel: 0.018 }).translate(0.006, 0, 0)],
      dark: [roundedCylinder("z", 0.019, 0.093, [0.004, 0, 0])],
    },
    shoulder_yaw: {
      silver: [loft([[-0.066, 0.027, 0.028, 0.011], [-0.018, 0.031, 0.033, 0.001]], { boxiness: 2.5 })],
      dark: [roundedCylinder("y", 0.027, 0.03, [0, -0.006, 0])],
    },
    elbow: {
      silver: [loftAlongZ([
        [0.025, 0.028, 0.029, -0.005], [0.06, 0.031, 0.032, -0.009], [0.094, 0.028, 0.028, -0.01],
      ], { boxiness: 2.4 }), roundedCylinder("x", 0.016, 0.07)],
      dark: [roundedCylinder("x", 0.03, 0.063)],
    },
    wrist_roll: { dark: [roundedCylinder("z", 0.023, 0.034, [0, 0, 0.012])] },
    wrist_pitch: { silver: [loftAlongZ([[-0.014, 0.026, 0.026], [0.034, 0.025, 0.025]])] },
    wrist_yaw: {
      silver: [roundedCylinder("z", 0.023, 0.026, [0, 0, 0.023])],
      dark: [roundedCylinder("y", 0.02, 0.044), palm, thumb, ...fingers],
    },
  };
}
