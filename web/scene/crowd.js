/** A crowd for this page alone: many copies of a few looping walks that the server planned once. */

import { FPS, interpolate, transform } from "../client/qpos.js";

/** @import { CrowdLoops } from "../client/api.js" */
/** @import { GroundVector, Qpos } from "../client/index.js" */

export const CROWD_SIZE = 100;

const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const INNER_RADIUS = 2.5; // m; the centre is left free for the visitor's robot
const SPACING = 1.05; // m
const PHASE_STEP = 97; // frames between neighbours, so that they do not walk in step

/** The robots stand on a sunflower spiral, which spreads any number of them evenly. */
export class Crowd {
  #walks;
  #centre;
  #time = 0;

  /**
   * @param {CrowdLoops} loops
   * @param {GroundVector} centre
   */
  constructor({ lengths, qpos }, centre) {
    const frames = [...qpos];
    this.#walks = lengths.map((length) => frames.splice(0, length));
    this.#centre = centre;
  }

  /** @param {number} seconds Since the last call. */
  advance(seconds) {
    this.#time += seconds;
  }

  /** @returns {Qpos[]} Each robot's current pose. */
  get poses() {
    return Array.from({ length: this.#walks.length && CROWD_SIZE }, (_, index) => {
      const walk = this.#walks[index % this.#walks.length];
      const frame = FPS * this.#time + PHASE_STEP * index;
      const [from, to] = [0, 1].map((step) => walk[(Math.floor(frame) + step) % walk.length]);
      const radius = Math.sqrt(INNER_RADIUS ** 2 + index * SPACING ** 2);
      const [angle, [x, z]] = [GOLDEN_ANGLE * index, this.#centre];
      const pose = interpolate(from, to, frame % 1);
      return transform(pose, [x + radius * Math.sin(angle), z + radius * Math.cos(angle)], angle);
    });
  }
}
