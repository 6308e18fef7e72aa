/** Plays a buffer in real time, interpolating its 30 FPS frames for any display rate. */

import { IdleMotion } from "./idle.js";
import { FPS, interpolate } from "./qpos.js";

/** @import { StreamBuffer } from "./buffer.js" */

const MAX_CATCH_UP = 3; // s, which is more than a buffer holds

/** Call `advance` with the time that has passed, then read `qpos` and `contacts`. */
export class Player {
  /** The pose to draw, between the last two frames. */
  qpos = new Float64Array();
  /** @type {boolean[]} */
  contacts = [];

  /** @type {StreamBuffer | null} */
  #buffer = null;
  #take = 0;
  #from = new Float64Array();
  #to = new Float64Array();
  #phase = 0;
  #beforeFrame;
  #idle;

  /**
   * @param {object} [options]
   * @param {(buffer: StreamBuffer) => void} [options.beforeFrame] Called before each is played.
   * @param {boolean} [options.breathe] Whether a standing robot breathes and shifts its weight.
   */
  constructor({ beforeFrame, breathe = false } = {}) {
    this.#beforeFrame = beforeFrame;
    this.#idle = breathe ? new IdleMotion(Math.floor(1000 * Math.random())) : null;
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
      this.#from = this.#to = this.#next(buffer);
    }
    this.#phase += FPS * Math.min(seconds, MAX_CATCH_UP);
    for (; this.#phase >= 1; this.#phase -= 1) {
      this.#beforeFrame?.(buffer);
      [this.#from, this.#to] = [this.#to, this.#next(buffer)];
    }
    const qpos = interpolate(this.#from, this.#to, this.#phase);
    this.qpos = this.#idle?.apply(qpos, seconds) ?? qpos;
    return cut;
  }

  /** @param {StreamBuffer} buffer */
  #next(buffer) {
    const { contacts, start } = buffer.playing;
    this.contacts = Array.from(contacts?.[buffer.playhead - start] ?? [], Boolean);
    return buffer.tick();
  }
}
