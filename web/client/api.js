/** The service's REST routes and WebSocket addresses. */

import { PROTOCOL, ServiceError, TOKEN_PREFIX, unavailable, unpack } from "./wire.js";

/** @import { Qpos } from "./qpos.js" */

/**
 * @typedef {{id: string, token: string}} Credentials
 * @typedef {{name: string, key: string, description: string}} Style
 *
 * @typedef {object} Joint
 * @property {string} name
 * @property {number} parent -1 for the root. A parent comes before its children.
 * @property {number[]} offset From the parent, in metres.
 * @property {number} [column] The hinge's index in qpos, if the joint has one.
 * @property {number[]} [axis]
 * @property {number[]} [mount_xyzw] The joint's rotation when its hinge is at zero.
 *
 * @typedef {object} Model
 * @property {string} name
 * @property {string} engine The server's default engine.
 * @property {{joints: Joint[]}} skeleton
 * @property {{forward: number, backward: number, sideways: number} | null} top_speed In m/s.
 * @property {boolean} meshes Whether the server has Unitree's meshes.
 * @property {boolean} rooms
 * @property {{clip_bytes: number, clip_seconds: number}} limits
 *
 * @typedef {{lengths: number[], qpos: Qpos[]}} CrowdLoops Looping walks, end to end.
 * @typedef {{parts: {joint: string, dark: boolean}[]}
 *   & Record<`${"vertices" | "triangles"} ${number}`, Float64Array[]>} Meshes
 *
 * @typedef {object} RequestOptions
 * @property {Credentials} [session] Authorises the request in place of the API key.
 * @property {Blob | string} [body]
 * @property {number} [timeout] In seconds.
 */

export const TIMEOUT = 10; // s
const JOB_TIMEOUT = 120; // s
const NOTES_HEADER = "X-Motionserve-Notes";

/** Every request rejects with a `ServiceError`, whose code is `key_needed` for a bad API key. */
export class Api {
  #url;

  /**
   * @param {string} url Routes are resolved against it, so a path prefix must end in a slash.
   * @param {{key?: string, engine?: string | null}} [options] The API key, and the engine for new
   *   sessions if not the server's default.
   */
  constructor(url, { key = "", engine = null } = {}) {
    this.#url = url;
    this.key = key;
    this.engine = engine;
  }

  /** @returns {Promise<Model>} */
  model() {
    return this.#json("GET", "v1/model");
  }

  /** @returns {Promise<Style[]>} */
  styles() {
    const query = this.engine ? `?engine=${encodeURIComponent(this.engine)}` : "";
    return this.#json("GET", `v1/styles${query}`);
  }

  /** @returns {Promise<Credentials>} */
  createSession() {
    return this.#json("POST", "v1/sessions", { body: JSON.stringify({ engine: this.engine }) });
  }

  /** @param {Credentials} session */
  async resetSession(session) {
    await this.#json("POST", `${sessionRoute(session)}/reset`, { session });
  }

  /** @param {Credentials} session */
  async endSession(session) {
    await this.#request("DELETE", sessionRoute(session), { session });
  }

  /**
   * Uploads a BVH or GLB file, which becomes a style and an action of the session.
   * @param {Credentials} session
   * @param {string} name
   * @param {Blob} body
   * @returns {Promise<{name: string, seconds: number, notes: string[]}>}
   */
  addClip(session, name, body) {
    const route = `${sessionRoute(session)}/clips/${encodeURIComponent(name)}`;
    return this.#json("POST", route, { session, body, timeout: JOB_TIMEOUT });
  }

  /**
   * Converts frames at 30 FPS to a motion file.
   * @param {Qpos[]} frames
   * @param {string} format `glb`, `bvh` or `csv`.
   * @returns {Promise<{file: Blob, notes: string[]}>} The notes say what was lost or assumed.
   */
  async exportMotion(frames, format) {
    const body = new Blob(frames.map((qpos) => Float32Array.from(qpos)));
    const route = `v1/export?format=${format}`;
    const response = await this.#request("POST", route, { body, timeout: JOB_TIMEOUT });
    const notes = JSON.parse(response.headers.get(NOTES_HEADER) ?? "[]");
    return { file: await response.blob(), notes };
  }

  /** The walks that the server has planned for a crowd. */
  async crowd() {
    return /** @type {CrowdLoops} */ (await this.#container("v1/crowd"));
  }

  /** Unitree's meshes, from a server whose model says that it has them. */
  async meshes() {
    return /** @type {Meshes} */ (await this.#container("static/meshes"));
  }

  /**
   * Opens the session's stream, or the socket on which it sees its room.
   * @param {Credentials} session
   * @param {"stream" | "room"} kind
   */
  openSocket(session, kind) {
    const url = new URL(`${sessionRoute(session)}/${kind}`, this.#url);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url, [PROTOCOL, TOKEN_PREFIX + session.token]);
    socket.binaryType = "arraybuffer";
    return socket;
  }

  /**
   * @param {string} method
   * @param {string} route
   * @param {RequestOptions} [options]
   */
  async #json(method, route, options) {
    const response = await this.#request(method, route, options);
    return response.json().catch(() => Promise.reject(unavailable()));
  }

  /** @param {string} route */
  async #container(route) {
    const response = await this.#request("GET", route, { timeout: JOB_TIMEOUT });
    return unpack(await response.arrayBuffer());
  }

  /**
   * @param {string} method
   * @param {string} route
   * @param {RequestOptions} [options]
   */
  async #request(method, route, { session, body, timeout = TIMEOUT } = {}) {
    const headers = new Headers();
    if (session) {
      headers.set("Authorization", `Bearer ${session.token}`);
    } else if (/[^ -~]/.test(this.key)) {
      throw new ServiceError({ code: "key_needed", message: "An API key is plain ASCII." });
    } else if (this.key) {
      headers.set("X-API-Key", this.key);
    }
    const request = { method, headers, body, signal: AbortSignal.timeout(1000 * timeout) };
    const response = await fetch(new URL(route, this.#url), request).catch(() => null);
    if (!response) throw unavailable();
    if (response.ok) return response;

    const error = (await response.json().catch(() => null))?.error;
    // An error in another form most likely comes from a proxy.
    if (!error?.code) throw unavailable(`The server answered with status ${response.status}.`);
    // The server has one code for a wrong key and a wrong token, but the remedies differ.
    if (error.code === "unauthorized" && !session) error.code = "key_needed";
    throw new ServiceError(error);
  }
}

/** @param {Credentials} session */
function sessionRoute({ id }) {
  return `v1/sessions/${encodeURIComponent(id)}`;
}
