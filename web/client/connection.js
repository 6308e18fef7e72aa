/** Keeps a session's stream open. It reconnects with backoff, and replaces a lost session. */

import { TIMEOUT } from "./api.js";
import { StreamBuffer } from "./buffer.js";
import { ServiceError, decodeChunk, encodeRequest, unavailable } from "./wire.js";

/** @import { Api, Model } from "./api.js" */
/** @import { Action, Credentials, Status, Style } from "./index.js" */
/** @import { Chunk, ErrorFields, Join } from "./wire.js" */

/**
 * @typedef {object} SessionProvider
 * @property {() => Promise<Credentials>} credentials The session to use, created if there is none.
 * @property {() => void} forget Called when the server does not know that session.
 *
 * @typedef {object} Listener
 * @property {() => Promise<void>} [beforeConnect] Each attempt waits for it.
 * @property {(model: Model, styles: Style[], actions: Action[]) => void} [onModel] Before a
 *   connection's first chunk.
 * @property {(buffer: StreamBuffer) => void} [onSession] At a session's first chunk.
 * @property {(chunk: Chunk, first: boolean) => void} [onChunk] `first` is per connection.
 * @property {(error: ServiceError) => void} [onRoomError] A join was refused.
 * @property {(status: Status) => void} [onStatus] When its `state` changes.
 * @property {(error: ServiceError) => void} [onError] A failure that playback survives.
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
  /** @type {Credentials | null} The session that was last connected to. */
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
  #attempt = Promise.resolve();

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

  /** Connects, and reconnects until `close`. It never rejects: failures are put in `status`. */
  async run() {
    while (!this.#isClosed) {
      await this.#listener.beforeConnect?.();
      this.#attempt = this.#connect();
      const error = await this.#attempt.catch((error) => error);
      const wait = this.#isClosed ? 0 : this.#recover(error);
      await new Promise((resolve) => {
        const timer = wait === null ? undefined : setTimeout(resolve, 1000 * wait);
        this.#endWait = () => (clearTimeout(timer), resolve(null));
        if (this.#isClosed) this.#endWait();
      });
    }
  }

  /** Disconnects for good. It resolves once no request is under way. */
  async close() {
    this.#setStatus({ state: "closed" });
    this.#abort(null);
    this.#endWait();
    await this.#attempt.catch(() => {});
  }

  /** Makes the next attempt at once. */
  retry() {
    if (["key", "failed"].includes(this.status.state)) this.#setStatus({ state: "connecting" });
    this.#endWait();
  }

  /** Sends the buffer's next request, if it has one. Call it at least once a frame. */
  sendPending() {
    if (!this.#socket || !this.buffer) return;
    const time = now();
    // Only an answer ends a waiting state, even if the refused request is no longer wanted.
    if (!this.buffer.inFlight && time > (this.status.retryAt ?? time)) this.buffer.probe();
    if (this.buffer.request(time)) this.#sendInFlight();
  }

  /**
   * Sends a message that expects no answer. It is dropped if there is no connection.
   * @param {Join} message
   */
  send(message) {
    this.#socket?.send(encodeRequest(message, this.#messagesReceived));
  }

  get #isClosed() {
    return this.status.state === "closed";
  }

  /** @param {Status} status */
  #setStatus(status) {
    if (this.#isClosed) return;
    const changed = status.state !== this.status.state;
    this.status = status;
    if (changed) this.#listener.onStatus?.(status);
  }

  /** Runs one connection, and rejects with the reason that it ended. */
  async #connect() {
    if (!this.#hasModel) {
      const offered = await Promise.all([this.#api.model(), this.#api.styles(), this.#api.actions()]);
      this.#listener.onModel?.(...offered);
      this.#hasModel = true;
    }
    if (this.#isClosed) return;
    const credentials = (this.credentials = await this.#session.credentials());
    if (this.#needsReset) await this.#api.resetSession(credentials);
    this.#needsReset = false;
    if (this.#isClosed) return;

    const socket = this.#api.openSocket(credentials, "stream");
    const openedAt = now();
    this.#messagesReceived = 0;
    try {
      await new Promise((_, reject) => {
        this.#abort = reject;
        this.#startWatchdog();
        socket.onclose = socket.onerror = () =>
          reject(unavailable("The connection to the server was lost."));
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
    this.#socket = socket;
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
    this.#setStatus({ state: "live" });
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
      this.#setStatus({ state: "live" });
      this.#listener.onError?.(error);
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
    this.#watchdog = setTimeout(() => this.#abort(this.#api.unavailable()), 1000 * TIMEOUT);
  }

  /**
   * Prepares the next attempt after a connection has ended.
   * @param {Error} cause
   * @returns {number | null} Seconds to wait, or null to wait for `retry`.
   */
  #recover(cause) {
    const error =
      cause instanceof ServiceError
        ? cause
        : new ServiceError({ code: "internal", message: cause.message });
    const { code } = error;
    if (SESSION_LOST.includes(code)) {
      this.#session.forget();
      const message = "Your session has ended, so this is a new one.";
      if (this.buffer) this.#listener.onError?.(new ServiceError({ code, message }));
    } else if (code === "other_model") {
      this.#needsReset = true;
      this.#bufferSessionId = "";
      const message = "The server has another model now, so the robot starts afresh.";
      this.#listener.onError?.(new ServiceError({ code, message }));
    } else if (error.retryAfter === null && !(code in WAITING_STATES)) {
      this.#setStatus({ state: code === "key_needed" ? "key" : "failed", error });
      return null;
    }
    return this.#backOff(error);
  }

  /**
   * Sets a waiting status, and returns the seconds to wait.
   * @param {ServiceError} error
   */
  #backOff(error) {
    const waiting = WAITING_STATES[error.code];
    const least = error.retryAfter ?? (waiting ? MAX_BACKOFF : 0);
    // The jitter spreads out the clients that lost the same server.
    const wait = Math.max(least, this.#backoff) * (1 + 0.3 * Math.random());
    this.#backoff = Math.min(2 * this.#backoff, MAX_BACKOFF);
    const state = waiting ?? (this.buffer ? "reconnecting" : "connecting");
    this.#setStatus({ state, error, retryAt: now() + wait });
    return wait;
  }
}
