/** Plays a buffer by the clock, at whatever rate the display draws. */

import { FPS, difference, shifted } from "./qpos.js";

/** @import { StreamBuffer } from "./buffer.js" */

const MAX_CATCH_UP = 0.5; // s; a page that stalls for longer resumes at the normal pace

export class Player {
  /** @type {StreamBuffer | null} */
  #buffer = null;
  #take = 0;
  #from = new Float64Array();
  #to = new Float64Array();
  #phase = 0;
  #beforeTick;

  /** @param {(buffer: StreamBuffer) => void} [beforeTick] */
  constructor(beforeTick = () => {}) {
    this.#beforeTick = beforeTick;
  }

  /** The pose to draw, between the last two frames; null until there is one. */
  get qpos() {
    return this.#buffer && shifted(this.#from, difference(this.#to, this.#from), this.#phase);
  }

  /**
   * @param {StreamBuffer} buffer
   * @param {number} seconds Since the last call.
   * @returns {boolean} Whether the motion broke off, so that the camera should cut.
   */
  advance(buffer, seconds) {
    const cut = buffer !== this.#buffer || buffer.chunk.take !== this.#take;
    if (cut) {
      this.#buffer = buffer;
      this.#take = buffer.chunk.take;
      this.#from = this.#to = buffer.tick();
    }
    this.#phase += FPS * Math.min(seconds, MAX_CATCH_UP);
    for (; this.#phase >= 1; this.#phase -= 1) {
      this.#beforeTick(buffer);
      [this.#from, this.#to] = [this.#to, buffer.tick()];
    }
    return cut;
  }
}
