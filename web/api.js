/** The REST routes. URLs are relative to the page, so that it works under a path prefix. */

import { thisTab } from "./storage.js";
import { PROTOCOL, ServiceError, TOKEN_PREFIX, unreachable } from "./wire.js";

/** @import { Joint } from "./skeleton.js" */

/**
 * @typedef {{id: string, token: string}} Credentials
 * @typedef {{name: string, speed: number, key: string, description: string}} Style
 * @typedef {{name: string, engine: string, skeleton: {joints: Joint[]}}} Model
 */

export const TIMEOUT = 10; // s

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
    return this.#withKey("GET", `v1/styles${ENGINE ? `?engine=${encodeURIComponent(ENGINE)}` : ""}`);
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

  /** @param {Credentials} session */
  openStream(session) {
    const url = new URL(`${route(session)}/stream`, document.baseURI);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url, [PROTOCOL, TOKEN_PREFIX + session.token]);
    socket.binaryType = "arraybuffer";
    return socket;
  }

  /**
   * @param {string} method
   * @param {string} url
   * @param {object} [json]
   */
  async #withKey(method, url, json) {
    try {
      if (/[^ -~]/.test(this.#key)) {
        throw new ServiceError({ code: "unauthorized", message: "An API key is plain ASCII." });
      }
      return await call(method, url, this.hasKey ? { "X-API-Key": this.#key } : {}, json);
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
 * @param {object} [json]
 */
async function call(method, url, headers, json) {
  const signal = AbortSignal.timeout(1000 * TIMEOUT);
  const request = { method, headers, signal, body: JSON.stringify(json) };
  const response = await fetch(url, request).catch(() => null);
  if (!response) throw unreachable();
  if (response.status === 204) return null;
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  if (body?.error?.code) throw new ServiceError(body.error);
  throw unreachable(`The server answered with status ${response.status}.`); // a proxy, most likely
}
