/** Keeps a session's stream open. It reconnects with backoff, and replaces a lost session. */

import { TIMEOUT } from "./api.js";
import { StreamBuffer } from "./buffer.js";
import { ServiceError, decodeChunk, encodeRequest, unavailable } from "./wire.js";

/** @import { Api, Credentials, Model, Style } from "./api.js" */
/** @import { Chunk, ErrorFields, Join } from "./wire.js" */

/**
 * @typedef {object} Status
 * @property {"connecting" | "live" | "reconnecting" | "full" | "crowded" | "key" | "failed"} state
 * @property {string} [detail] The cause, as a sentence.
 * @property {number} [retryAt] When the next attempt is made, on the clock of `now`.
 *
 * @typedef {object} SessionProvider
 * @property {() => Promise<Credentials>} credentials The session to use, created if there is none.
 * @property {() => void} forget Called when the server does not know that session.
 *
 * @typedef {object} Listener
 * @property {() => Promise<void>} [beforeConnect] Each attempt waits for it.
 * @property {(model: Model, styles: Style[]) => void} [onModel] Before a connection's first chunk.
 * @property {(buffer: StreamBuffer) => void} [onSession] At a session's first chunk.
 * @property {(chunk: Chunk, first: boolean) => void} [onChunk] `first` is per connection.
 * @property {(error: ServiceError) => void} [onRoomError] A join was refused.
 * @property {(message: string) => void} [onNotice] Something happened that needs no action.
 */

const FIRST_BACKOFF = 0.1; // s
const MAX_BACKOFF = 4; // s
const SESSION_LOST = ["no_session", "unauthorized"];
/** @type {Record<string, Status["state"]>} */
const WAITING_STATES = { full: "full", too_many_sessions: "crowded" };

/** Seconds on a monotonic clock. */
export function now() {
  return performance.now() / 1000;
}

/** Feeds a `StreamBuffer` from the server. Call `run` once, then `sendPending` as it plays. */
export class Connection {
  /** @type {Status} */
  status = { state: "connecting" };
  /** @type {StreamBuffer | null} Outlives a connection, so that playback goes on. */
  buffer = null;
  /** @type {Credentials | null} The session that the buffer plays. */
  credentials = null;

  #api;
  #session;
  #listener;
  /** @type {WebSocket | null} Set once it has delivered a chunk. */
  #socket = null;
  #bufferSessionId = "";
  #hasModel = false;
  #needsReset = false;
  #messagesReceived = 0;
  #backoff = FIRST_BACKOFF;
  #watchdog = 0;
  /** @type {(error: unknown) => void} */
  #abort = () => {};
  #endWait = () => {};

  /**
   * @param {Api} api
   * @param {SessionProvider} session
   * @param {Listener} [listener]
   */
  constructor(api, session, listener = {}) {
    this.#api = api;
    this.#session = session;
    this.#listener = listener;
  }

  /** Connects, and reconnects for ever. It never rejects: failures are reported in `status`. */
  async run() {
    for (;;) {
      await this.#listener.beforeConnect?.();
      const wait = this.#recover(await this.#connect().catch((error) => error));
      await new Promise((resolve) => {
        this.#endWait = () => resolve(null);
        if (wait !== null) setTimeout(resolve, 1000 * wait);
      });
    }
  }

  /** Makes the next attempt at once. */
  retry() {
    if (["key", "failed"].includes(this.status.state)) this.status = { state: "connecting" };
    this.#endWait();
  }

  /** Sends the buffer's next request, if it has one. Call it at least once a frame. */
  sendPending() {
    if (!this.#socket || !this.buffer) return;
    const time = now();
    if (this.buffer.request(time)) this.#sendInFlight();
    // If the refused request is not repeated, no chunk will come to end the waiting state.
    if (!this.buffer.inFlight && time > (this.status.retryAt ?? time))
      this.status = { state: "live" };
  }

  /**
   * Sends a message that expects no answer. It is dropped if there is no connection.
   * @param {Join} message
   */
  send(message) {
    this.#socket?.send(encodeRequest(message, this.#messagesReceived));
  }

  /** Runs one connection, and rejects with the reason that it ended. */
  async #connect() {
    if (!this.#hasModel) {
      const [model, styles] = await Promise.all([this.#api.model(), this.#api.styles()]);
      this.#listener.onModel?.(model, styles);
      this.#hasModel = true;
    }
    const credentials = await this.#session.credentials();
    if (this.#needsReset) await this.#api.resetSession(credentials);
    this.#needsReset = false;

    const socket = this.#api.openSocket(credentials, "stream");
    const openedAt = now();
    this.#messagesReceived = 0;
    try {
      await new Promise((_, reject) => {
        this.#abort = reject;
        this.#startWatchdog();
        socket.onclose = () => reject(unavailable("The connection to the server was lost."));
        socket.onmessage = ({ data }) => {
          try {
            this.#messagesReceived += 1;
            if (typeof data === "string") this.#receiveError(JSON.parse(data));
            else this.#receiveChunk(decodeChunk(data), socket, credentials);
          } catch (error) {
            reject(error);
          }
        };
      });
    } finally {
      if (this.#socket) this.#hasModel = false; // the server may come back with another model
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
  #receiveChunk(chunk, socket, credentials) {
    const first = !this.#socket;
    this.credentials = credentials;
    this.#socket = socket;
    this.status = { state: "live" };
    if (this.buffer && this.#bufferSessionId === credentials.id) {
      if (this.buffer.inFlight && !first) this.#backoff = FIRST_BACKOFF;
      this.buffer.receive(chunk, now());
    } else {
      this.buffer = new StreamBuffer(chunk);
      this.#bufferSessionId = credentials.id;
      this.#listener.onSession?.(this.buffer);
    }
    if (!this.buffer.inFlight) clearTimeout(this.#watchdog);
    else if (first) this.#sendInFlight(); // the last connection broke before it was applied
    this.#listener.onChunk?.(chunk, first);
  }

  /** @param {ErrorFields & {type: string, closing?: boolean}} fields */
  #receiveError(fields) {
    if (fields.type !== "error") return;
    const error = new ServiceError(fields);
    if (fields.closing || [...SESSION_LOST, "other_model"].includes(error.code)) throw error;
    if (error.code === "stale" || !this.#socket) return; // the session's chunk follows
    if (error.code === "no_room") return this.#listener.onRoomError?.(error);
    clearTimeout(this.#watchdog);
    if (error.retryAfter === null) {
      this.buffer?.refused(now(), null);
      this.#listener.onNotice?.(error.message);
    } else {
      this.buffer?.refused(
        now(),
        error.code === "too_fast" ? error.retryAfter : this.#backOff(error),
      );
    }
  }

  #sendInFlight() {
    if (!this.buffer?.inFlight) return;
    this.#socket?.send(encodeRequest(this.buffer.inFlight, this.#messagesReceived));
    this.#startWatchdog();
  }

  /** A connection can die without closing, so one that does not answer in time is aborted. */
  #startWatchdog() {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.#abort(unavailable()), 1000 * TIMEOUT);
  }

  /**
   * Prepares the next attempt after a connection has ended.
   * @param {Error} error
   * @returns {number | null} Seconds to wait, or null to wait for `retry`.
   */
  #recover(error) {
    if (error instanceof ServiceError) {
      if (error.code === "key_needed") {
        this.status = { state: "key", detail: this.#api.key ? "That key was refused." : "" };
        return null;
      }
      if (SESSION_LOST.includes(error.code)) {
        this.#session.forget();
        if (this.buffer) this.#listener.onNotice?.("Your session has ended, so this is a new one.");
        return this.#backOff(unavailable(""));
      }
      if (error.code === "other_model") {
        this.#needsReset = true;
        this.#bufferSessionId = "";
        this.#listener.onNotice?.("The server has another model now, so the robot starts afresh.");
        return this.#backOff(unavailable(""));
      }
      if (error.retryAfter !== null || error.code in WAITING_STATES) return this.#backOff(error);
    }
    this.status = { state: "failed", detail: error.message };
    return null;
  }

  /**
   * Sets a waiting status, and returns the seconds to wait.
   * @param {ServiceError} error
   */
  #backOff({ code, message, retryAfter }) {
    // The jitter spreads out the clients that lost the same server.
    const wait = Math.max(retryAfter ?? MAX_BACKOFF, this.#backoff) * (1 + 0.3 * Math.random());
    this.#backoff = Math.min(2 * this.#backoff, MAX_BACKOFF);
    const state = WAITING_STATES[code] ?? (this.buffer ? "reconnecting" : "connecting");
    this.status = { state, detail: message, retryAt: now() + wait };
    return wait;
  }
}
