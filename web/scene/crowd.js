/** A crowd for this page alone: a looping scene that the server planned once. */

import { FPS, interpolate, transform } from "../client/qpos.js";

/** @import { CrowdLoops } from "../client/api.js" */
/** @import { GroundVector, Qpos } from "../client/index.js" */

export const CROWD_SIZE = 100;

const COPY_DELAY = 131; // frames; the copies never meet, so they need not keep in step

/** Plays the scene's agents, in as many copies round its origin as the server says. */
export class Crowd {
  #walks;
  #copies;
  #centre;
  #time = 0;

  /**
   * @param {CrowdLoops} loops
   * @param {GroundVector} centre Where the scene's origin is.
   */
  constructor({ lengths, qpos, copies }, centre) {
    const frames = [...qpos];
    this.#walks = lengths.map((length) => frames.splice(0, length));
    this.#copies = copies;
    this.#centre = centre;
  }

  /** @param {number} seconds Since the last call. */
  advance(seconds) {
    this.#time += seconds;
  }

  /** @returns {Qpos[]} Each robot's current pose. */
  get poses() {
    return this.#walks.flatMap((walk) =>
      Array.from({ length: this.#copies }, (_, copy) => {
        const frame = FPS * this.#time + COPY_DELAY * copy;
        const [from, to] = [0, 1].map((step) => walk[(Math.floor(frame) + step) % walk.length]);
        const turn = (2 * Math.PI * copy) / this.#copies;
        return transform(interpolate(from, to, frame % 1), this.#centre, turn);
      }),
    );
  }
}
