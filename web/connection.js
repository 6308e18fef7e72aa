/** Keeps a session's stream open: it reconnects, resumes, or starts afresh, as the server says. */

import { TIMEOUT } from "./api.js";
import { StreamBuffer } from "./buffer.js";
import { TabSession } from "./sessions.js";
import { ServiceError, decodeChunk, encodeRequest, unreachable } from "./wire.js";

/** @import { Api, Credentials, Model, Style } from "./api.js" */
/** @import { Chunk, Join } from "./wire.js" */

/**
 * @typedef {object} Status
 * @property {"connecting" | "live" | "reconnecting" | "full" | "crowded" | "key" | "failed"} state
 * @property {string} [detail] The cause, in words.
 * @property {number} [retryAt] When the next attempt is made, on the clock of `now`.
 *
 * @typedef {object} Listener
 * @property {(model: Model, styles: Style[]) => void} described Before each run of chunks.
 * @property {(buffer: StreamBuffer) => void} opened At a session's first chunk.
 * @property {(chunk: Chunk, first: boolean) => void} received `first` of its connection.
 * @property {(error: ServiceError) => void} shutOut From a room.
 * @property {(message: string) => void} noticed Something happened that needs no action.
 */

const FIRST_BACKOFF = 0.1; // s
const LONGEST_BACKOFF = 4;
const SESSION_LOST = ["no_session", "unauthorized"];
/** @type {Record<string, Status["state"]>} */
const WAITING_STATES = { full: "full", too_many_sessions: "crowded" };

/** Seconds on a steady clock. */
export function now() {
  return performance.now() / 1000;
}

export class Connection {
  /** @type {Status} */
  status = { state: "connecting" };
  /** @type {StreamBuffer | null} It plays on while the connection is away. */
  buffer = null;
  /** @type {Credentials | null} Of the session that the buffer plays. */
  credentials = null;

  #api;
  #session;
  #listener;
  /** @type {WebSocket | null} Set once it has brought a chunk. */
  #socket = null;
  #bufferedSession = "";
  #described = false;
  #needsReset = false;
  #received = 0;
  #backoff = FIRST_BACKOFF;
  #watchdog = 0;
  /** @type {(error: unknown) => void} */
  #hangUp = () => {};
  #wake = () => {};

  /**
   * @param {Api} api
   * @param {Listener} listener
   */
  constructor(api, listener) {
    this.#api = api;
    this.#session = new TabSession(api);
    this.#listener = listener;
  }

  async run() {
    for (;;) {
      while (document.hidden) {
        await new Promise((seen) => addEventListener("visibilitychange", seen, { once: true }));
      }
      const wait = this.#recover(await this.#attempt().catch((error) => error));
      await new Promise((resolve) => {
        this.#wake = () => resolve(null);
        if (wait !== null) setTimeout(resolve, 1000 * wait);
      });
    }
  }

  /** Cuts short the wait for the next attempt. */
  retry() {
    if (["key", "failed"].includes(this.status.state)) this.status = { state: "connecting" };
    this.#wake();
  }

  /** Sends the buffer's next request, if it has one. */
  pump() {
    if (!this.#socket || !this.buffer) return;
    const time = now();
    if (this.buffer.request(time)) this.#sendInFlight();
    // What was refused may no longer be wanted, and then there is nothing to wait for.
    if (!this.buffer.inFlight && time > (this.status.retryAt ?? time))
      this.status = { state: "live" };
  }

  /**
   * Sends a message that has no answer, if there is a connection.
   * @param {Join} message
   */
  tell(message) {
    this.#socket?.send(encodeRequest(message, this.#received));
  }

  /** One connection, from start to end. It always ends in an error. */
  async #attempt() {
    if (!this.#described) {
      this.#listener.described(...(await Promise.all([this.#api.model(), this.#api.styles()])));
      this.#described = true;
    }
    const credentials = await this.#session.credentials();
    if (this.#needsReset) await this.#api.resetSession(credentials);
    this.#needsReset = false;

    const socket = this.#api.openStream(credentials);
    const openedAt = now();
    this.#received = 0;
    try {
      await new Promise((_, reject) => {
        this.#hangUp = reject;
        this.#expectAnswer();
        socket.onclose = () => reject(unreachable("The connection to the server was lost."));
        socket.onmessage = ({ data }) => {
          try {
            this.#received += 1;
            if (typeof data === "string") this.#readError(JSON.parse(data));
            else this.#readChunk(decodeChunk(data), socket, credentials);
          } catch (error) {
            reject(error);
          }
        };
      });
    } finally {
      if (this.#socket) this.#described = false; // the server may come back with another model
      if (this.#socket && now() - openedAt > TIMEOUT) this.#backoff = FIRST_BACKOFF;
      clearTimeout(this.#watchdog);
      this.#socket = socket.onclose = socket.onmessage = null;
      socket.close();
    }
  }

  /**
   * @param {Chunk} chunk
   * @param {WebSocket} socket
   * @param {Credentials} credentials
   */
  #readChunk(chunk, socket, credentials) {
    const { id } = (this.credentials = credentials);
    const first = !this.#socket;
    this.#socket = socket;
    this.status = { state: "live" };
    if (this.buffer && this.#bufferedSession === id) {
      if (this.buffer.inFlight && !first) this.#backoff = FIRST_BACKOFF;
      this.buffer.receive(chunk, now());
    } else {
      this.buffer = new StreamBuffer(chunk);
      this.#bufferedSession = id;
      this.#listener.opened(this.buffer);
    }
    if (!this.buffer.inFlight) clearTimeout(this.#watchdog);
    else if (first) this.#sendInFlight(); // the last connection broke before it was applied
    this.#listener.received(chunk, first);
  }

  /** @param {{type: string, code: string, message: string, closing?: boolean}} fields */
  #readError(fields) {
    if (fields.type !== "error") return;
    const error = new ServiceError(fields);
    if (fields.closing || [...SESSION_LOST, "other_model"].includes(error.code)) throw error;
    if (error.code === "stale" || !this.#socket) return; // the session's chunk follows
    if (error.code === "no_room") return this.#listener.shutOut(error);
    clearTimeout(this.#watchdog);
    if (error.retryAfter === null) {
      this.buffer?.refused(now(), null);
      this.#listener.noticed(error.message);
    } else {
      this.buffer?.refused(now(), error.code === "too_fast" ? error.retryAfter : this.#wait(error));
    }
  }

  #sendInFlight() {
    if (!this.buffer?.inFlight) return;
    this.#socket?.send(encodeRequest(this.buffer.inFlight, this.#received));
    this.#expectAnswer();
  }

  /** A connection can die without closing. */
  #expectAnswer() {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.#hangUp(unreachable()), 1000 * TIMEOUT);
  }

  /**
   * @param {Error} error
   * @returns {number | null} Seconds until the next attempt, or null if it is up to the visitor.
   */
  #recover(error) {
    if (error instanceof ServiceError) {
      if (error.code === "key_needed") {
        this.status = { state: "key", detail: this.#api.hasKey ? "That key was refused." : "" };
        return null;
      }
      if (SESSION_LOST.includes(error.code)) {
        this.#session.forget();
        if (this.buffer) this.#listener.noticed("Your session has ended, so this is a new one.");
        return this.#wait(unreachable(""));
      }
      if (error.code === "other_model") {
        this.#needsReset = true;
        this.#bufferedSession = "";
        this.#listener.noticed("The server has another model now, so the robot starts afresh.");
        return this.#wait(unreachable(""));
      }
      if (error.retryAfter !== null || error.code in WAITING_STATES) return this.#wait(error);
    }
    this.status = { state: "failed", detail: error.message };
    return null;
  }

  /**
   * Says why the page waits, and for how many seconds.
   * @param {ServiceError} error
   */
  #wait({ code, message, retryAfter }) {
    // The jitter spreads out the visitors who lost the same server.
    const wait = Math.max(retryAfter ?? LONGEST_BACKOFF, this.#backoff) * (1 + 0.3 * Math.random());
    this.#backoff = Math.min(2 * this.#backoff, LONGEST_BACKOFF);
    const state = WAITING_STATES[code] ?? (this.buffer ? "reconnecting" : "connecting");
    this.status = { state, detail: message, retryAt: now() + wait };
    return wait;
  }
}
