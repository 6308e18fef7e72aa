/** A crowd for this page alone: many copies of a few rounds that the server planned once. */

import { FPS, difference, moved, shifted } from "./qpos.js";

/** @import { Qpos } from "./qpos.js" */
/** @import { Place } from "./wire.js" */

export const CROWD_SIZE = 100;

const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const CLEARING = 2.5; // m round the middle where nobody starts
const SPACING = 1.05; // m

export class Crowd {
  size = CROWD_SIZE;

  #walks;
  #middle;
  #time = 0;

  /**
   * @param {{lengths: number[], qpos: Qpos[]}} sent
   * @param {Place} middle
   */
  constructor({ lengths, qpos }, middle) {
    const frames = [...qpos];
    this.#walks = lengths.map((length) => frames.splice(0, length));
    this.#middle = middle;
  }

  /** @param {number} seconds */
  advance(seconds) {
    this.#time += seconds;
  }

  /** @returns {Qpos[]} */
  get poses() {
    return Array.from({ length: this.#walks.length && this.size }, (_, number) => {
      const walk = this.#walks[number % this.#walks.length];
      const frame = FPS * this.#time + 97 * number;
      const [from, to] = [0, 1].map((step) => walk[(Math.floor(frame) + step) % walk.length]);
      const radius = Math.sqrt(CLEARING ** 2 + number * SPACING ** 2);
      const [angle, [x, z]] = [GOLDEN_ANGLE * number, this.#middle];
      const pose = shifted(from, difference(to, from), frame % 1);
      return moved(pose, [x + radius * Math.sin(angle), z + radius * Math.cos(angle)], angle);
    });
  }
}
