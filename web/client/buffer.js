/**
 * The stream's playback buffer. It does no I/O, and a test keeps it in step with the Python
 * client's. Times are seconds on any monotonic clock.
 */

import { FPS, addOffset, difference, interpolate } from "./qpos.js";
import { sameCommand } from "./wire.js";

/** @import { Command, Push, Qpos } from "./index.js" */
/** @import { Chunk, PushRequest, Reset, Steer } from "./wire.js" */

/** @typedef {{sequence: number, playhead: number}} PlaybackPosition */

const MIN_LEAD = 2; // frames
const MAX_LEAD = 15; // frames
const BLEND_HALFLIFE = 0.08; // s, of the offset that hides the jump to a late plan
const MAX_BLEND_SPEED = 1.2; // m/s at which that offset may move the root
const MAX_REPORTED_UNDERRUNS = 100;

/** Holds a session's plans, plays them frame by frame, and decides when to request the next. */
export class StreamBuffer {
  /** @type {Command | null} The command to plan for. Assign to it to steer. */
  command = null;
  /** @type {Reset | PushRequest | Steer | null} The request that awaits its answer. */
  inFlight = null;
  /** The estimated round trip in seconds. It rises at once and falls slowly. */
  latency = 0;
  /** The last round trip, in seconds. */
  roundTrip = 0;
  /** How often playback has run out of frames while the robot was moving. */
  underruns = 0;

  #plans;
  #lastFrame;
  #blendOffset;
  #inUnderrun = false;
  #wantsReset = false;
  #wantsAnswer = false;
  /** @type {Push | null} */
  #push = null;
  #pushedLast = false;
  /** @type {Command | null} The newest chunk's command as it was sent, without its defaults. */
  #sentCommand = null;
  #reportedUnderruns = 0;
  #sentAt = -Infinity;
  #notBefore = -Infinity;

  /** @param {Chunk} chunk The first of the stream. */
  constructor(chunk) {
    /** The newest chunk. */
    this.chunk = chunk;
    /** The frame that the next tick plays. */
    this.playhead = chunk.start + chunk.cursor;
    this.#plans = [chunk];
    this.#lastFrame = chunk.qpos[chunk.cursor];
    this.#blendOffset = new Float64Array(this.#lastFrame.length);
  }

  /** How many frames ahead of the playhead a plan is requested. */
  get lead() {
    return Math.min(Math.max(Math.ceil(1.25 * this.latency * FPS) + 1, MIN_LEAD), MAX_LEAD);
  }

  /** How many frames remain after the playhead. */
  get buffered() {
    return this.chunk.start + this.chunk.qpos.length - 1 - this.playhead;
  }

  /** Whether the newest chunk was planned for `command`. */
  get isPlanned() {
    return [this.#sentCommand, this.chunk.command].some((each) => sameCommand(each, this.command));
  }

  /** Whether the robot stands at the end of its last plan, and nothing more is asked of it. */
  get atRest() {
    const pending = this.inFlight || this.#wantsReset || this.#push || this.#wantsPlan;
    return !pending && this.buffered === 0 && this.chunk.replan_at === null;
  }

  get #wantsPlan() {
    const { replan_at } = this.chunk;
    const due = replan_at !== null && this.playhead + this.lead >= replan_at;
    return this.#wantsAnswer || (this.command !== null && (due || !this.isPlanned));
  }

  /** The plan that the playhead is in. */
  get playing() {
    while (this.#plans.length > 1 && this.#plans[1].start <= this.playhead) this.#plans.shift();
    return this.#plans[0];
  }

  /** @returns {PlaybackPosition} How far playback has got. Only requests tell the server. */
  get position() {
    return { sequence: this.chunk.sequence, playhead: this.playhead };
  }

  /**
   * Skips ahead to an earlier buffer's position, unless the session has changed since.
   * @param {PlaybackPosition | null} position
   */
  resume(position) {
    if (position?.sequence !== this.chunk.sequence) return;
    this.playhead += Math.min(Math.max(position.playhead - this.playhead, 0), this.buffered);
    this.#lastFrame = this.#frameAtPlayhead(this.chunk);
  }

  /** Makes the next request a reset, and drops the command. */
  reset() {
    this.#wantsReset = true;
    this.command = this.#push = null;
  }

  /**
   * Asks for the robot to be moved and turned. Pushes that are not yet sent add up.
   * @param {Push} push
   */
  push({ by: [x, z], turn }) {
    const before = this.#push ?? { by: [0, 0], turn: 0 };
    this.#push = { by: [before.by[0] + x, before.by[1] + z], turn: before.turn + turn };
  }

  /** Makes a request even if no plan is needed, to learn whether the server takes one. */
  probe() {
    this.#wantsAnswer = true;
  }

  /** Returns the next frame, or the last again if there is none. Call it 30 times a second. */
  tick() {
    this.#lastFrame = addOffset(this.#frameAtPlayhead(this.playing), this.#blendOffset);
    this.#decayBlendOffset();

    const underrun = this.buffered === 0 && this.chunk.replan_at !== null;
    if (underrun && !this.#inUnderrun) this.underruns += 1;
    this.#inUnderrun = underrun;
    if (this.buffered > 0) this.playhead += 1;
    return this.#lastFrame;
  }

  /**
   * Returns the request to send now, or null. It is in flight until `receive` or `refused`.
   * @param {number} now
   */
  request(now) {
    if (this.inFlight || now < this.#notBefore) return null;
    const sequence = this.chunk.sequence + 1;
    const frame = this.playhead + this.lead;
    // Pushes and plans take turns, or one in every frame would starve the other.
    const plansTurn = this.#pushedLast && this.#wantsPlan;
    if (this.#wantsReset) {
      this.inFlight = { type: "reset", sequence };
      this.#wantsReset = false;
    } else if (this.#push && !plansTurn) {
      this.inFlight = { type: "push", sequence, frame, push: this.#push };
      this.#push = null;
    } else if (this.#wantsPlan) {
      const command = this.command ?? {};
      const underruns = Math.min(this.underruns - this.#reportedUnderruns, MAX_REPORTED_UNDERRUNS);
      this.inFlight = { type: "steer", sequence, frame, command, underruns };
      this.#reportedUnderruns = this.underruns;
    } else {
      return null;
    }
    this.#pushedLast = this.inFlight.type === "push";
    this.#wantsAnswer = false;
    this.#sentAt = now;
    return this.inFlight;
  }

  /**
   * Takes a chunk, which replaces all frames from its start on.
   * @param {Chunk} chunk
   * @param {number} now
   */
  receive(chunk, now) {
    if (!sameCommand(chunk.command, this.chunk.command)) this.#sentCommand = null;
    if (this.inFlight && chunk.sequence >= this.inFlight.sequence) {
      const isOwn = chunk.sequence === this.inFlight.sequence;
      if (isOwn && this.inFlight.type === "steer") this.#sentCommand = this.inFlight.command;
      this.roundTrip = now - this.#sentAt;
      const sample = Math.min(this.roundTrip, MAX_LEAD / FPS);
      this.latency = Math.max(sample, 0.7 * this.latency + 0.3 * sample);
      this.inFlight = null;
    }
    const old = this.#frameAtPlayhead(this.playing);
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
      this.#blendOffset.fill(0);
    } else if (ahead < 0 || !reachable) {
      // The chunk is late: some of the frames that it replaces were played. Fade out the jump.
      const jump = difference(old, this.#frameAtPlayhead(chunk));
      this.#blendOffset = this.#blendOffset.map((offset, i) => offset + jump[i]);
    }
    this.chunk = chunk;
  }

  /**
   * Marks the request in flight as failed. It is repeated after `retryAfter` seconds; with null,
   * its command is dropped.
   * @param {number} now
   * @param {number | null} retryAfter
   */
  refused(now, retryAfter) {
    const request = this.inFlight;
    if (retryAfter !== null) {
      this.#notBefore = now + retryAfter;
      this.#wantsReset ||= request?.type === "reset";
      if (request?.type === "push" && !this.#wantsReset) this.push(request.push);
    } else if (request?.type === "steer" && sameCommand(this.command, request.command)) {
      this.command = this.isPlanned ? null : this.chunk.command;
    }
    this.inFlight = null;
  }

  #decayBlendOffset() {
    const decay = 1 - 0.5 ** (1 / (FPS * BLEND_HALFLIFE));
    const [x, y, z] = this.#blendOffset;
    const rootDecay = Math.min(decay, MAX_BLEND_SPEED / FPS / Math.hypot(x, y, z));
    this.#blendOffset = this.#blendOffset.map(
      (value, i) => value * (1 - (i < 3 ? rootDecay : decay)),
    );
  }

  /**
   * A plan's frame at the playhead, unwrapped to be continuous with the last frame played. The
   * blend offset is only valid while the quaternion keeps its sign.
   * @param {Chunk} plan
   * @returns {Qpos}
   */
  #frameAtPlayhead(plan) {
    return interpolate(this.#lastFrame, plan.qpos[this.playhead - plan.start], 1);
  }
}
