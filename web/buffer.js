/**
 * What to play, and what to ask for when, without I/O: client/buffer.py, for the browser.
 * Times are seconds on any one steady clock.
 */

import { FPS, difference, near, shifted } from "./qpos.js";
import { sameCommand } from "./wire.js";

/** @import { Qpos } from "./qpos.js" */
/** @import { Chunk, Command, Reset, Steer } from "./wire.js" */

const MIN_LEAD = 2; // frames
const MAX_LEAD = 15;
const SEAM_HALFLIFE = 0.08; // s, for the jump to a plan that came late to fade
const SEAM_SPEED = 1.2; // m/s: the fastest that the root is moved by that
const MAX_REPORTED_UNDERRUNS = 100;

export class StreamBuffer {
  /** @type {Command | null} */
  command = null;
  /** @type {Reset | Steer | null} */
  inFlight = null;
  /** Seconds from a request to its answer: it rises at once and falls slowly. */
  latency = 0;
  /** Seconds that the last answer took. */
  roundTrip = 0;
  underruns = 0;

  #plans;
  #played;
  #seam;
  #starved = false;
  #wantsReset = false;
  #reportedUnderruns = 0;
  #sentAt = -Infinity;
  #notBefore = -Infinity;

  /** @param {Chunk} chunk */
  constructor(chunk) {
    /** The newest. */
    this.chunk = chunk;
    /** The frame that the next tick plays. */
    this.playhead = chunk.start + chunk.cursor;
    this.#plans = [chunk];
    this.#played = chunk.qpos[chunk.cursor];
    this.#seam = new Float64Array(this.#played.length);
  }

  /** How many frames ahead of the playhead a plan is asked for. */
  get lead() {
    return Math.min(Math.max(Math.ceil(1.25 * this.latency * FPS) + 1, MIN_LEAD), MAX_LEAD);
  }

  /** Frames after the playhead. */
  get buffered() {
    return this.chunk.start + this.chunk.qpos.length - 1 - this.playhead;
  }

  /** The plan that the playhead is in. */
  get playing() {
    return this.#playing();
  }

  /** How far it has played. The server only hears of that with each request. */
  get bookmark() {
    return { sequence: this.chunk.sequence, playhead: this.playhead };
  }

  /** @param {StreamBuffer["bookmark"] | null} bookmark Of the page before a reload. */
  resume(bookmark) {
    if (bookmark?.sequence !== this.chunk.sequence) return;
    this.playhead += Math.min(Math.max(bookmark.playhead - this.playhead, 0), this.buffered);
    this.#played = this.#due(this.chunk);
  }

  reset() {
    this.#wantsReset = true;
    this.command = null;
  }

  /** The next frame. Call it 30 times a second. */
  tick() {
    this.#played = shifted(this.#due(this.#playing()), this.#seam);
    const step = this.#seam.map((offset) => offset * (1 - 0.5 ** (1 / (FPS * SEAM_HALFLIFE))));
    const excess = Math.max((Math.hypot(step[0], step[1], step[2]) * FPS) / SEAM_SPEED, 1);
    this.#seam = this.#seam.map((offset, i) => offset - step[i] / (i < 3 ? excess : 1));

    const starved = this.buffered === 0 && this.chunk.replan_at !== null;
    if (starved && !this.#starved) this.underruns += 1;
    this.#starved = starved;
    if (this.buffered > 0) this.playhead += 1;
    return this.#played;
  }

  /**
   * The message to send now, if there is one. It is in flight until it is answered.
   * @param {number} now
   */
  request(now) {
    if (this.inFlight || now < this.#notBefore) return null;
    const { command, chunk } = this;
    const sequence = chunk.sequence + 1;
    const frame = this.playhead + this.lead;
    const due = chunk.replan_at !== null && frame >= chunk.replan_at;
    if (this.#wantsReset) {
      this.inFlight = { type: "reset", sequence };
      this.#wantsReset = false;
    } else if (command && (due || !sameCommand(command, chunk.command))) {
      const underruns = Math.min(this.underruns - this.#reportedUnderruns, MAX_REPORTED_UNDERRUNS);
      this.inFlight = { type: "steer", sequence, frame, command, underruns };
      this.#reportedUnderruns = this.underruns;
    }
    this.#sentAt = now;
    return this.inFlight;
  }

  /**
   * @param {Chunk} chunk
   * @param {number} now
   */
  receive(chunk, now) {
    if (this.inFlight && chunk.sequence >= this.inFlight.sequence) {
      this.roundTrip = now - this.#sentAt;
      const waited = Math.min(this.roundTrip, MAX_LEAD / FPS);
      this.latency = Math.max(waited, 0.7 * this.latency + 0.3 * waited);
      this.inFlight = null;
    }
    const old = this.#due(this.#playing());
    const ahead = chunk.start - this.playhead;
    const reachable = -chunk.qpos.length < ahead && ahead <= this.buffered + 1;
    const continues = chunk.take === this.chunk.take;
    if (continues && reachable) {
      this.#plans = [...this.#plans.filter((kept) => kept.start < chunk.start), chunk];
    } else {
      this.#plans = [chunk];
      this.playhead = chunk.start + chunk.cursor;
    }
    if (!continues) {
      this.#seam.fill(0);
    } else if (ahead < 0 || !reachable) {
      // It came late: some of the frames that it replaces were played.
      const jump = difference(old, this.#due(chunk));
      this.#seam = this.#seam.map((offset, i) => offset + jump[i]);
    }
    this.chunk = chunk;
  }

  /**
   * The request in flight failed. It is made anew after `retryAfter`, or else given up.
   * @param {number} now
   * @param {number | null} retryAfter
   */
  refused(now, retryAfter) {
    const request = this.inFlight;
    if (retryAfter !== null) {
      this.#notBefore = now + retryAfter;
      this.#wantsReset ||= request?.type === "reset";
    } else if (request?.type === "steer" && sameCommand(this.command, request.command)) {
      const running = this.chunk.command;
      this.command = sameCommand(running, this.command) ? null : running;
    }
    this.inFlight = null;
  }

  #playing() {
    while (this.#plans.length > 1 && this.#plans[1].start <= this.playhead) this.#plans.shift();
    return this.#plans[0];
  }

  /**
   * A plan's frame at the playhead. The seam only fits a quaternion whose sign does not flip.
   * @param {Chunk} plan
   * @returns {Qpos}
   */
  #due(plan) {
    return near(plan.qpos[this.playhead - plan.start], this.#played);
  }
}
