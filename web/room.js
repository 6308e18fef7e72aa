/** The others in the room. Their plans come over a socket that only the server speaks on. */

import { StreamBuffer } from "./buffer.js";
import { Player } from "./player.js";
import { FPS, moved } from "./qpos.js";
import { allTabs } from "./storage.js";
import { unseal } from "./wire.js";

/** @import { Api } from "./api.js" */
/** @import { Connection } from "./connection.js" */
/** @import { Qpos } from "./qpos.js" */
/** @import { Place, ServiceError } from "./wire.js" */

/** @typedef {{id: string, name: string, qpos: Qpos}} Visitor */

const ASKED = new URLSearchParams(location.search).get("room") ?? "";
const ROOM = [...ASKED].slice(0, 64).join("") || "lobby";
const FIRST_WAIT = 0.2; // s
const LONGEST_WAIT = 10;
const MAX_BEHIND = 45; // frames
// Control characters, those that turn the direction of text, and halves of a cut emoji.
const UNFIT = /[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu;

export class Room {
  /** @type {string} */
  name = allTabs.get("name") || `Visitor ${Math.floor(100 + 900 * Math.random())}`;
  isOpen = false;
  /** Why it is not, if the server has said. */
  refusal = "";

  #api;
  #connection;
  /** @type {Map<string, {name: string, place: Place, buffer: StreamBuffer, player: Player}>} */
  #others = new Map();
  /** @type {Place} Where this tab's origin is in the room. */
  #place = [0, 0];
  /** @type {WebSocket | null} */
  #socket = null;
  #wait = FIRST_WAIT;
  #timer = 0;

  /**
   * @param {Api} api
   * @param {Connection} connection
   */
  constructor(api, connection) {
    this.#api = api;
    this.#connection = connection;
  }

  /** @returns {Visitor[]} In this tab's own world. */
  get visitors() {
    return [...this.#others].flatMap(([id, { name, place, player }]) => {
      const { qpos } = player;
      const [x, z] = this.#place;
      return qpos ? [{ id, name, qpos: moved(qpos, [place[0] - x, place[1] - z]) }] : [];
    });
  }

  /** Call it for each new connection of the session's stream. */
  join() {
    this.#wait = FIRST_WAIT;
    this.#enter();
  }

  /** @param {string} name */
  rename(name) {
    this.name = name.replace(UNFIT, "").trim() || this.name;
    allTabs.set("name", this.name);
    this.#introduce();
  }

  /** @param {ServiceError} error The server's answer to a name, or to a wish to enter. */
  refused({ message, retryAfter }) {
    if (retryAfter === null) this.refusal = message;
    else if (this.isOpen) setTimeout(() => this.#introduce(), 1000 * retryAfter);
  }

  /** @param {number} seconds Since the last call. */
  advance(seconds) {
    for (const { buffer, player } of this.#others.values()) player.advance(buffer, seconds);
  }

  #enter() {
    clearTimeout(this.#timer);
    if (this.#socket) this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket?.close();
    const { credentials, status } = this.#connection;
    if (!credentials || status.state !== "live") return this.#enterLater();
    this.#introduce();
    const socket = (this.#socket = this.#api.openStream(credentials, "room"));
    socket.onmessage = ({ data }) =>
      this.#read(typeof data === "string" ? JSON.parse(data) : unseal(data));
    socket.onclose = () => this.#enterLater();
  }

  #enterLater() {
    this.isOpen = false;
    this.#others.clear();
    this.#timer = setTimeout(() => this.#enter(), 1000 * this.#wait);
    this.#wait = Math.min(3 * this.#wait, LONGEST_WAIT);
  }

  #introduce() {
    this.#connection.tell({ type: "join", room: ROOM, name: this.name });
  }

  /** @param {any} message */
  #read(message) {
    const { type, id, name, place, age } = message;
    if (type === "room") {
      [this.isOpen, this.refusal, this.#place, this.#wait] = [true, "", place, FIRST_WAIT];
      this.#others.clear();
    } else if (type === "left") {
      this.#others.delete(id);
    } else if (type === "visitor") {
      const chunk = { ...message, replan_at: null };
      let known = this.#others.get(id);
      // A hidden tab's timers are slow, and it would never make up for that.
      if (known && chunk.start - known.buffer.playhead > MAX_BEHIND) known = undefined;
      const { buffer, player } = known ?? { buffer: new StreamBuffer(chunk), player: new Player() };
      if (known) buffer.receive(chunk, 0);
      else buffer.playhead += Math.min(Math.round(age * FPS), buffer.buffered);
      this.#others.set(id, { name, place, buffer, player });
    }
  }
}
