/** The service's REST routes and WebSocket addresses. */

import { PROTOCOL, ServiceError, TOKEN_PREFIX, unavailable, unpack } from "./wire.js";

/** @import { Action, Credentials, Options, Qpos, Style } from "./index.js" */

/**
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
 * @property {RoomProps} props
 * @property {boolean} simulation
 * @property {{clip_bytes: number, clip_seconds: number}} limits
 *
 * @typedef {{circle?: number[], box?: number[], height: number}} Shape As in a scene's file.
 * @typedef {{obstacles: Shape[], objects: {name: string, action: string, at: number[],
 *   height?: number, hold?: boolean, loop?: boolean, shape?: Shape}[]}} RoomProps
 *
 * @typedef {{names: string[], parents: number[], positions: number[][], skinned: number[],
 *   bones: Record<string, number>}} Rig A character's joints at rest.
 * @typedef {{qpos: number[], scale: number, parts: Record<string, number>, spine: number[],
 *   positions: number[][], rotations_xyzw: number[][]}} FittedRig The character in the G1's `qpos`.
 *
 * @typedef {{lengths: number[], qpos: Qpos[], copies: number}} CrowdLoops Looping walks, end to end.
 * @typedef {{parts: {joint: string, dark: boolean}[]}
 *   & Record<`${"vertices" | "triangles"} ${number}`, Float64Array[]>} Meshes
 *
 * @typedef {object} RequestOptions
 * @property {Credentials} [session] Authorises the request in place of the API key.
 * @property {Blob | string} [body]
 * @property {boolean} [isJob] It may take long, and waits its turn if the server is busy.
 */

export const TIMEOUT = 10; // s
const JOB_TIMEOUT = 120; // s
const BUSY = ["too_fast", "full"];
const NOTES_HEADER = "X-Motionserve-Notes";

/** Every request rejects with a `ServiceError`, whose code is `key_needed` for a bad API key. */
export class Api {
  #url;
  #newSession;
  #WebSocket;

  /**
   * @param {string} url The server's, with any path prefix. Throws if it is not an HTTP address.
   * @param {Pick<Options, "key" | "engine" | "seed" | "sampling" | "WebSocket">} [options]
   */
  constructor(url, { key = "", engine = null, seed, sampling, WebSocket } = {}) {
    this.#url = new URL(url.replace(/^ws/, "http"), globalThis.location?.href);
    if (!this.#url.protocol.startsWith("http")) {
      throw new TypeError(`Give the server's address with http:// or https://, not ${url}.`);
    }
    if (!this.#url.pathname.endsWith("/")) this.#url.pathname += "/";
    this.#newSession = JSON.stringify({ engine, seed, sampling });
    this.#WebSocket = /** @type {typeof globalThis.WebSocket} */ (
      WebSocket ?? globalThis.WebSocket
    );
    this.key = key;
    this.engine = engine;
  }

  /** The error for no answer. A browser does not say if the cause is the page's origin. */
  unavailable() {
    const origin = globalThis.location?.origin ?? this.#url.origin;
    const hint = origin === this.#url.origin ? "" : `, or its allowed_origins lack ${origin}`;
    return unavailable(`The server at ${this.#url.origin} does not answer${hint}.`);
  }

  /** @returns {Promise<Model>} */
  model() {
    return this.#json("GET", "v1/model");
  }

  /** @returns {Promise<Style[]>} */
  styles() {
    return this.#json("GET", `v1/styles${this.#engineQuery}`);
  }

  /** @returns {Promise<Action[]>} */
  actions() {
    return this.#json("GET", `v1/actions${this.#engineQuery}`);
  }

  get #engineQuery() {
    return this.engine ? `?engine=${encodeURIComponent(this.engine)}` : "";
  }

  /** @returns {Promise<Credentials>} */
  createSession() {
    return this.#json("POST", "v1/sessions", { body: this.#newSession });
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
   * @param {string} name If it is taken, the answer has another.
   * @param {Blob} body
   * @param {string} [animation] The name or index of a GLB's animation.
   * @returns {Promise<{name: string, seconds: number, notes: string[]}>}
   */
  addClip(session, name, body, animation) {
    const query = new URLSearchParams({ replace: "false", ...(animation && { animation }) });
    return this.#json("POST", `${clipRoute(session, name)}?${query}`, {
      session,
      body,
      isJob: true,
    });
  }

  /**
   * A clip as a `.style` file.
   * @param {Credentials} session
   * @param {string} name
   */
  async clipStyle(session, name) {
    return (await this.#request("GET", clipRoute(session, name), { session, isJob: true })).blob();
  }

  /**
   * @param {Credentials} session
   * @param {string} name
   */
  async removeClip(session, name) {
    await this.#request("DELETE", clipRoute(session, name), { session });
  }

  /**
   * Has a physical G1 follow frames at 30 FPS.
   * @param {Qpos[]} frames
   * @returns {Promise<{qpos: number[][], followed: boolean, reasons: string[]}>}
   */
  simulate(frames) {
    return this.#json("POST", "v1/simulate", { body: float32Rows(frames), isJob: true });
  }

  /**
   * Converts frames at 30 FPS to a motion file.
   * @param {Qpos[]} frames
   * @param {string} format `glb`, `bvh` or `csv`.
   * @returns {Promise<{file: Blob, notes: string[]}>} The notes say what was lost or assumed.
   */
  async exportMotion(frames, format) {
    const body = float32Rows(frames);
    const route = `v1/export?format=${format}`;
    const response = await this.#request("POST", route, { body, isJob: true });
    const notes = JSON.parse(response.headers.get(NOTES_HEADER) ?? "[]");
    return { file: await response.blob(), notes };
  }

  /**
   * @param {Rig} rig
   * @returns {Promise<FittedRig>}
   */
  fitRig(rig) {
    return this.#json("POST", "v1/rig", { body: JSON.stringify(rig), isJob: true });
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
    const socket = new this.#WebSocket(url.href, [PROTOCOL, TOKEN_PREFIX + session.token]);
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
    return response.json().catch(() => Promise.reject(this.unavailable()));
  }

  /** @param {string} route */
  async #container(route) {
    const response = await this.#request("GET", route, { isJob: true });
    return unpack(await response.arrayBuffer());
  }

  /**
   * @param {string} method
   * @param {string} route
   * @param {RequestOptions} [options]
   */
  async #request(method, route, options = {}) {
    const deadline = Date.now() + 1000 * JOB_TIMEOUT;
    for (;;) {
      try {
        return await this.#send(method, route, options);
      } catch (error) {
        const { code, retryAfter } = /** @type {ServiceError} */ (error);
        if (!options.isJob || !BUSY.includes(code) || Date.now() > deadline) throw error;
        await new Promise((resolve) => setTimeout(resolve, 1000 * (retryAfter ?? 1)));
      }
    }
  }

  /**
   * @param {string} method
   * @param {string} route
   * @param {RequestOptions} options
   */
  async #send(method, route, { session, body, isJob }) {
    const headers = new Headers();
    if (session) {
      headers.set("Authorization", `Bearer ${session.token}`);
    } else if (/[^ -~]/.test(this.key)) {
      throw new ServiceError({ code: "key_needed", message: "An API key is plain ASCII." });
    } else if (this.key) {
      headers.set("X-API-Key", this.key);
    }
    const signal = AbortSignal.timeout(1000 * (isJob ? JOB_TIMEOUT : TIMEOUT));
    const request = { method, headers, body, signal };
    const send = () => fetch(new URL(route, this.#url), request).catch(() => null);
    // The server may close a kept-alive connection just as it is reused. A job can be repeated.
    const response = (await send()) ?? (isJob ? await send() : null);
    if (!response) throw this.unavailable();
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

/**
 * @param {Credentials} session
 * @param {string} name
 */
function clipRoute(session, name) {
  return `${sessionRoute(session)}/clips/${encodeURIComponent(name)}`;
}

/** @param {Qpos[]} frames */
function float32Rows(frames) {
  return new Blob(frames.map((qpos) => Float32Array.from(qpos)));
}
