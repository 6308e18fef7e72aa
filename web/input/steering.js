/** Turns camera-relative input into a command in world coordinates. */

import { IDLE } from "../client/wire.js";

/** @import { StreamBuffer } from "../client/buffer.js" */
/** @import { Command, GroundVector } from "../client/index.js" */

/**
 * @typedef {[right: number, ahead: number]} Stick A direction on the screen. A length below 1 asks
 *   for less than full speed.
 * @typedef {Pick<Command, "blend" | "blend_weight">} Blend Empty for one style alone.
 */

const AZIMUTH_STEP = Math.PI / 24; // rad; the robot follows a turning camera in such steps
const AZIMUTH_INTERVAL = 1 / 6; // s between those steps, since each one costs a plan

/** Holds the chosen style, blend, speed, goal, action and stick directions. */
export class Steering {
  style = "walk";
  /** @type {number | null} In m/s, or null for the style's own pace. */
  speed = null;
  /** @type {Blend} */
  blend = {};
  /** @type {Command | null} A place, a path or a seat. It lasts until a stick is moved. */
  goal = null;
  /** @type {{action: string, seed: number} | null} It goes with the goal or the sticks until it ends. */
  action = null;

  /** @type {Command | null} */
  #given = null;
  /** @type {StreamBuffer["chunk"]["action"]} Of `action`, once a plan has begun it. */
  #progress;
  /** @type {Stick} */
  #move = [0, 0];
  /** @type {Stick} */
  #face = [0, 0];
  /** @type {GroundVector | null} A standing robot keeps it after the key is released. */
  #facing = null;
  #started = false;
  #azimuth = 0;
  #azimuthSetAt = -Infinity;

  /**
   * Sets the directions to move and to face. Any deflection cancels the goal. Setting off also
   * cancels an action, unless that is on the upper body.
   * @param {Stick} move
   * @param {Stick} face
   */
  setSticks(move, face) {
    const setsOff = move.some(Boolean) && !this.#move.some(Boolean);
    if (setsOff && this.#progress?.body !== "upper") this.action = null;
    this.#move = move;
    this.#face = face;
    if ([...move, ...face].some(Boolean)) {
      this.#started = true;
      this.goal = this.#given = null;
    }
    this.#azimuthSetAt = -Infinity;
  }

  /**
   * Sends the robot to a place, along a path, or to a seat.
   * @param {Command} goal
   */
  setGoal(goal) {
    this.clear();
    this.goal = goal;
  }

  /**
   * Plays an action. A robot that is on its way goes on, with a gesture on its upper body.
   * @param {string} name
   */
  play(name) {
    if (this.goal?.action) this.goal = null;
    this.#given = null;
    this.#progress = undefined;
    // A new seed makes the same action a new command, so that it plays again.
    this.action = { action: name, seed: Math.floor(2 ** 31 * Math.random()) };
  }

  /**
   * Drops the action of a robot that travels, once the next plan would begin after its end.
   * @param {StreamBuffer} buffer
   */
  dropFinishedAction({ chunk: { command, action }, playhead, lead }) {
    if (!this.action) return;
    if (command?.seed === this.action.seed && action?.body !== "exit") this.#progress ??= action;
    const travels = this.goal || this.#move.some(Boolean);
    if (travels && playhead + lead >= (this.#progress?.end ?? Infinity)) this.action = null;
  }

  /**
   * Uses a command as it stands, without the style and the speed, until a stick is moved.
   * @param {Command} command
   */
  setCommand(command) {
    this.clear();
    this.#given = command;
  }

  /** @param {{name: string}[]} styles A chosen style that is not among them is given up. */
  keepTo(styles) {
    const names = styles.map(({ name }) => name);
    if (!names.includes(this.style)) this.style = names[0] ?? IDLE;
    if (!names.includes(this.blend.blend ?? "")) this.blend = {};
  }

  /** Drops the goal, the action and the facing. There is no command until a stick is deflected. */
  clear() {
    this.#facing = null;
    this.#started = false;
    this.goal = this.action = this.#given = null;
    this.setSticks(this.#move, this.#face);
  }

  /**
   * The command for the present input.
   * @param {number} now Seconds.
   * @param {{azimuth: number, dragging: boolean}} camera
   * @returns {Command | null} Null until there has been input.
   */
  command(now, camera) {
    const travel = this.#given ?? this.#travel(now, camera);
    if (!this.action) return travel;
    const isIdle = !travel || travel.style === IDLE;
    return { ...(isIdle ? { style: "walk", move: [0, 0] } : travel), ...this.action };
  }

  /**
   * @param {number} now
   * @param {{azimuth: number, dragging: boolean}} camera
   * @returns {Command | null}
   */
  #travel(now, { azimuth, dragging }) {
    const manner = { ...this.blend, ...(this.speed !== null && { speed: this.speed }) };
    if (this.goal) return { style: this.style, move: [0, 0], ...manner, ...this.goal };
    if (!this.#started) return null;
    if (now - this.#azimuthSetAt >= AZIMUTH_INTERVAL) {
      this.#azimuth = dragging ? AZIMUTH_STEP * Math.round(azimuth / AZIMUTH_STEP) : azimuth;
      this.#azimuthSetAt = now;
    }
    const move = toWorld(this.#move, this.#azimuth);
    this.#facing = toWorld(this.#face, this.#azimuth) ?? (move ? null : this.#facing);
    return {
      style: move ? this.style : IDLE,
      move: move ?? [0, 0],
      ...(move && manner),
      ...(this.#facing && { face: this.#facing }),
    };
  }
}

/**
 * @param {Stick} stick
 * @param {number} azimuth The heading of "ahead".
 * @returns {GroundVector | null} As long as the stick, up to 1. Null for a centred stick.
 */
function toWorld([right, ahead], azimuth) {
  if (!right && !ahead) return null;
  const heading = azimuth - Math.atan2(right, ahead);
  const length = Math.min(Math.hypot(right, ahead), 1);
  return [length * Math.sin(heading), length * Math.cos(heading)];
}
