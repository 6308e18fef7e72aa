/** The REST routes. URLs are relative to the page, so that it works under a path prefix. */

import { thisTab } from "./storage.js";
import { PROTOCOL, ServiceError, TOKEN_PREFIX, unreachable, unseal } from "./wire.js";

/** @import { Joint } from "./skeleton.js" */

/**
 * @typedef {{id: string, token: string}} Credentials
 * @typedef {{name: string, speed: number, key: string, description: string}} Style
 * @typedef {object} Model
 * @property {string} name
 * @property {string} engine
 * @property {{joints: Joint[]}} skeleton
 * @property {boolean} meshes Whether the server has Unitree's.
 * @property {boolean} rooms
 * @property {{clip_bytes: number, clip_seconds: number}} limits
 *
 * @typedef {{seconds?: number, binary?: boolean}} Expected Of an answer.
 */

export const TIMEOUT = 10; // s
const JOB_TIMEOUT = 120;
const BINARY_JOB = { seconds: JOB_TIMEOUT, binary: true };

/** `?engine=graph` in the page's address chooses the engine of this tab's session. */
export const ENGINE = new URLSearchParams(location.search).get("engine");

export class Api {
  /** @type {string} */
  #key = thisTab.get("key") ?? "";

  get hasKey() {
    return this.#key !== "";
  }

  /** @param {string} key */
  useKey(key) {
    this.#key = key.trim();
    thisTab.set("key", this.#key);
  }

  /** Moves a key given as `#key=...` out of the address bar, where it would be shared. */
  takeKeyFromAddress() {
    const given = /[#&]key=([^&]*)/.exec(location.hash)?.[1];
    if (given === undefined) return;
    // In a key, + is a plus and not a space.
    this.useKey(new URLSearchParams(`key=${given.replaceAll("+", "%2B")}`).get("key") ?? "");
    history.replaceState(null, "", location.pathname + location.search);
  }

  /** @returns {Promise<Model>} */
  model() {
    return this.#withKey("GET", "v1/model");
  }

  /** @returns {Promise<Style[]>} */
  styles() {
    return this.#withKey(
      "GET",
      `v1/styles${ENGINE ? `?engine=${encodeURIComponent(ENGINE)}` : ""}`,
    );
  }

  /** @returns {Promise<Credentials>} */
  createSession() {
    return this.#withKey("POST", "v1/sessions", { engine: ENGINE });
  }

  /** @param {Credentials} session */
  resetSession(session) {
    return call("POST", `${route(session)}/reset`, bearer(session));
  }

  /** @param {Credentials} session */
  endSession(session) {
    return call("DELETE", route(session), bearer(session));
  }

  /**
   * @param {Credentials} session
   * @param {string} name
   * @param {File} file
   * @returns {Promise<{name: string, seconds: number, notes: string[]}>}
   */
  addClip(session, name, file) {
    const url = `${route(session)}/clips/${encodeURIComponent(name)}`;
    return call("POST", url, bearer(session), file, { seconds: JOB_TIMEOUT });
  }

  /**
   * @param {Float64Array[]} frames
   * @param {string} format
   * @returns {Promise<ArrayBuffer>}
   */
  exported(frames, format) {
    const rows = new Blob(frames.map((qpos) => Float32Array.from(qpos)));
    return this.#withKey("POST", `v1/export?format=${format}`, rows, BINARY_JOB);
  }

  async crowd() {
    return unseal(await this.#withKey("GET", "v1/crowd", undefined, BINARY_JOB));
  }

  async meshes() {
    return unseal(await call("GET", "static/meshes", {}, undefined, BINARY_JOB));
  }

  /**
   * @param {Credentials} session
   * @param {"stream" | "room"} [kind]
   */
  openStream(session, kind = "stream") {
    const url = new URL(`${route(session)}/${kind}`, document.baseURI);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url, [PROTOCOL, TOKEN_PREFIX + session.token]);
    socket.binaryType = "arraybuffer";
    return socket;
  }

  /**
   * @param {string} method
   * @param {string} url
   * @param {object} [body]
   * @param {Expected} [expected]
   */
  async #withKey(method, url, body, expected) {
    try {
      if (/[^ -~]/.test(this.#key)) {
        throw new ServiceError({ code: "unauthorized", message: "An API key is plain ASCII." });
      }
      return await call(method, url, this.hasKey ? { "X-API-Key": this.#key } : {}, body, expected);
    } catch (error) {
      // The server has one code for a wrong key and a wrong token; the remedies differ.
      if (error instanceof ServiceError && error.code === "unauthorized") error.code = "key_needed";
      throw error;
    }
  }
}

/** @param {Credentials} session */
function route({ id }) {
  return `v1/sessions/${encodeURIComponent(id)}`;
}

/** @param {Credentials} session */
function bearer({ token }) {
  return { Authorization: `Bearer ${token}` };
}

/**
 * The answer's JSON, or a `ServiceError`.
 * @param {string} method
 * @param {string} url
 * @param {Record<string, string>} headers
 * @param {object} [content] A blob as it is, and anything else as JSON.
 * @param {Expected} [expected]
 */
async function call(method, url, headers, content, { seconds = TIMEOUT, binary = false } = {}) {
  const signal = AbortSignal.timeout(1000 * seconds);
  const sent = content instanceof Blob ? content : JSON.stringify(content);
  const response = await fetch(url, { method, headers, signal, body: sent }).catch(() => null);
  if (!response) throw unreachable();
  if (response.status === 204) return null;
  if (response.ok && binary) return response.arrayBuffer();
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  if (body?.error?.code) throw new ServiceError(body.error);
  throw unreachable(`The server answered with status ${response.status}.`); // a proxy, most likely
}
