/** The other visitors in a room. Their plans arrive over a second, receive-only socket. */

import { StreamBuffer } from "./buffer.js";
import { Player } from "./player.js";
import { FPS, transform } from "./qpos.js";
import { unpack } from "./wire.js";

/** @import { Api } from "./api.js" */
/** @import { Connection } from "./connection.js" */
/** @import { GroundVector, Qpos } from "./index.js" */
/** @import { Chunk, ServiceError } from "./wire.js" */

/**
 * @typedef {{name: string, qpos: Qpos}} Visitor
 * @typedef {{asked: string, room: string, spot: number}} Seat A full lobby gives another room.
 * @typedef {{name: string, place: GroundVector, paused: boolean, buffer: StreamBuffer,
 *   player: Player}} Other
 * @typedef {{type: "visitor", id: string, name: string, place: GroundVector, age: number,
 *   paused: boolean} & Chunk} VisitorPlan Of a chunk's fields, it has only those that playback needs.
 * @typedef {{type: "room", room: string, place: GroundVector, spot: number} | {type: "left", id: string}
 *   | VisitorPlan} RoomMessage
 */

const FIRST_BACKOFF = 0.2; // s
const MAX_BACKOFF = 10; // s
const MAX_FRAMES_BEHIND = 45;
// Control characters, bidirectional overrides and lone surrogates.
const FORBIDDEN_IN_NAME = /[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu;

/** Shows this session's robot in a room, and plays the others' robots. It reconnects by itself. */
export class Room {
  isOpen = false;
  /** The server's reason for keeping this session out, if it gave one. */
  refusal = "";
  /** @type {Seat | null} It is asked for again after a reconnect, so that the robot does not jump. */
  seat = null;
  /** @type {GroundVector | null} The session's origin in the room, once it has been let in. */
  origin = null;

  #api;
  #connection;
  #room;
  #breathe;
  /** @type {Map<string, Other>} By visitor id. */
  #others = new Map();
  /** @type {WebSocket | null} */
  #socket = null;
  #backoff = FIRST_BACKOFF;
  #retryTimer = 0;
  /** @type {Qpos | null} */
  #pausedAt = null;

  /**
   * @param {Api} api
   * @param {Connection} connection
   * @param {{room: string, name: string, breathe?: boolean}} options `name` is this visitor's.
   */
  constructor(api, connection, { room, name, breathe = false }) {
    this.#api = api;
    this.#connection = connection;
    this.#room = room;
    this.#breathe = breathe;
    this.name = name;
  }

  /** @returns {Visitor[]} The others, in this session's coordinates. */
  get visitors() {
    const [x, z] = this.origin ?? [0, 0];
    return [...this.#others.values()].map(({ name, place, player }) => ({
      name,
      qpos: transform(player.qpos, [place[0] - x, place[1] - z]),
    }));
  }

  /** Enters the room. Call it each time that the session's stream connects. */
  join() {
    this.#backoff = FIRST_BACKOFF;
    this.#connect();
  }

  /**
   * Changes the name that the others see. An empty name is ignored.
   * @param {string} name
   */
  rename(name) {
    this.name = name.replace(FORBIDDEN_IN_NAME, "").trim() || this.name;
    this.#sendJoin();
  }

  /**
   * Tells the others where the robot is held, since they would play its plan to the end.
   * @param {Qpos | null} qpos Null while it plays.
   */
  setPaused(qpos) {
    const changed = !qpos !== !this.#pausedAt;
    this.#pausedAt = qpos;
    if (changed && this.#socket) this.#sendJoin();
  }

  /**
   * Handles the server's refusal of a join or a new name.
   * @param {ServiceError} error
   */
  refused({ message, retryAfter }) {
    if (retryAfter === null) [this.refusal, this.seat, this.origin] = [message, null, null];
    else if (this.isOpen) setTimeout(() => this.#sendJoin(), 1000 * retryAfter);
  }

  /**
   * Plays the others' motion.
   * @param {number} seconds Since the last call.
   */
  advance(seconds) {
    for (const { buffer, player } of this.#others.values()) player.advance(buffer, seconds);
  }

  #connect() {
    clearTimeout(this.#retryTimer);
    if (this.#socket) this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket?.close();
    const { credentials, status } = this.#connection;
    if (!credentials || status.state !== "live") return this.#reconnectLater();
    this.#sendJoin();
    this.#socket = this.#api.openSocket(credentials, "room");
    this.#socket.onmessage = ({ data }) =>
      this.#receive(typeof data === "string" ? JSON.parse(data) : unpack(data));
    this.#socket.onclose = () => this.#reconnectLater();
  }

  #reconnectLater() {
    this.isOpen = false;
    this.#others.clear();
    this.#retryTimer = setTimeout(() => this.#connect(), 1000 * this.#backoff);
    this.#backoff = Math.min(3 * this.#backoff, MAX_BACKOFF);
  }

  #sendJoin() {
    const seat = this.seat?.asked === this.#room ? this.seat : null;
    this.#connection.send({
      type: "join",
      room: seat?.room ?? this.#room,
      name: this.name,
      spot: seat?.spot,
      frame: this.#connection.buffer?.playhead,
      paused_qpos: this.#pausedAt ? [...this.#pausedAt] : undefined,
    });
  }

  /** @param {RoomMessage} message */
  #receive(message) {
    if (message.type === "room") {
      this.isOpen = true;
      this.refusal = "";
      this.origin = message.place;
      this.seat = { asked: this.#room, room: message.room, spot: message.spot };
      this.#backoff = FIRST_BACKOFF;
      this.#others.clear();
    } else if (message.type === "left") {
      this.#others.delete(message.id);
    } else if (message.type === "visitor") {
      this.#receivePlan(message);
    }
  }

  /** @param {VisitorPlan} plan */
  #receivePlan({ id, name, place, age, paused, ...fields }) {
    const chunk = { ...fields, replan_at: null };
    const known = this.#others.get(id);
    // Browsers slow the timers of a hidden tab. Playback that falls far behind skips ahead.
    if (
      known &&
      !known.paused &&
      !paused &&
      chunk.start - known.buffer.playhead <= MAX_FRAMES_BEHIND
    ) {
      known.buffer.receive(chunk, 0);
      Object.assign(known, { name, place });
    } else {
      const buffer = new StreamBuffer(chunk);
      buffer.playhead += Math.min(Math.round(age * FPS), buffer.buffered);
      const player = new Player({ breathe: this.#breathe && !paused });
      player.advance(buffer, 0);
      this.#others.set(id, { name, place, paused, buffer, player });
    }
  }
}
