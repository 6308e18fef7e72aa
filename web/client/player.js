/** Plays a buffer in real time, interpolating its 30 FPS frames for any display rate. */

import { FPS, interpolate } from "./qpos.js";

/** @import { StreamBuffer } from "./buffer.js" */

const MAX_CATCH_UP = 0.5; // s; the rest of a longer stall is not made up

/** Call `advance` with the time that has passed, then read `qpos`. */
export class Player {
  /** @type {StreamBuffer | null} */
  #buffer = null;
  #take = 0;
  #from = new Float64Array();
  #to = new Float64Array();
  #phase = 0;
  #beforeTick;

  /** @param {(buffer: StreamBuffer) => void} [beforeTick] Called before each frame is played. */
  constructor(beforeTick = () => {}) {
    this.#beforeTick = beforeTick;
  }

  /** The pose to draw, between the last two frames; null until there is one. */
  get qpos() {
    return this.#buffer && interpolate(this.#from, this.#to, this.#phase);
  }

  /**
   * Plays the frames that have fallen due.
   * @param {StreamBuffer} buffer
   * @param {number} seconds Since the last call.
   * @returns {boolean} Whether the motion jumped, as at a reset, so that the camera should cut.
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
