/** From held directions and the camera's bearing to the command for the robot. No DOM. */

import { IDLE } from "./wire.js";

/** @import { Command, Direction, Errand } from "./wire.js" */

/** @typedef {[right: number, ahead: number]} Stick A direction on the screen; up to 1 long for less than full speed. */

const AIM_STEP = Math.PI / 24; // rad; while the camera turns, the robot follows it in such steps
const AIM_INTERVAL = 1 / 6; // s between those steps, since each one costs a plan

export class Steering {
  style = "walk";
  /** m/s in place of the style's own; 0 leaves it to the style. */
  speed = 0;
  /** @type {Errand | null} A place, a path or an action. It lasts until a stick is moved. */
  errand = null;

  /** @type {Stick} */
  #move = [0, 0];
  /** @type {Stick} */
  #face = [0, 0];
  /** @type {Direction | null} In the world. A standing robot keeps it after the key is let go. */
  #facing = null;
  #started = false;
  #aim = 0;
  #aimedAt = -Infinity;

  /**
   * @param {Stick} move
   * @param {Stick} face
   */
  hold(move, face) {
    this.#move = move;
    this.#face = face;
    if ([...move, ...face].some(Boolean)) [this.#started, this.errand] = [true, null];
    this.#aimedAt = -Infinity;
  }

  /** @param {Errand} errand */
  send(errand) {
    this.restart();
    this.errand = errand;
  }

  /** Forget the facing, and say nothing more until a key is down. */
  restart() {
    this.#facing = null;
    this.#started = false;
    this.errand = null;
    this.hold(this.#move, this.#face);
  }

  /**
   * @param {number} now Seconds.
   * @param {{bearing: number, dragging: boolean}} camera
   * @returns {Command | null} Null before the first key.
   */
  command(now, { bearing, dragging }) {
    const pace = this.speed ? { speed: this.speed } : {};
    // A change of style or speed would start an action again.
    if (this.errand?.action) return { style: "walk", move: [0, 0], ...this.errand };
    if (this.errand) return { style: this.style, move: [0, 0], ...pace, ...this.errand };
    if (!this.#started) return null;
    const aim = dragging ? AIM_STEP * Math.round(bearing / AIM_STEP) : bearing;
    if (now - this.#aimedAt >= AIM_INTERVAL) {
      this.#aim = aim;
      this.#aimedAt = now;
    }
    const move = inWorld(this.#move, this.#aim);
    this.#facing = inWorld(this.#face, this.#aim) ?? (move ? null : this.#facing);
    return {
      style: move ? this.style : IDLE,
      move: move ?? [0, 0],
      ...(move && pace),
      ...(this.#facing && { face: this.#facing }),
    };
  }
}

/**
 * @param {Stick} stick
 * @param {number} bearing The heading of "ahead".
 * @returns {Direction | null} As long as the stick, up to 1.
 */
function inWorld([right, ahead], bearing) {
  if (!right && !ahead) return null;
  const heading = bearing - Math.atan2(right, ahead);
  const length = Math.min(Math.hypot(right, ahead), 1);
  return [length * Math.sin(heading), length * Math.cos(heading)];
}
