/**
 * Gives each tab one session, which a reload resumes. A client may hold only a few sessions, and a
 * page cannot tell a close from a reload. So each tab locks its session, and a new tab ends the
 * sessions that are not locked.
 */

import { ServiceError } from "../client/wire.js";
import { sharedStorage, tabStorage } from "./storage.js";

/** @import { Api } from "../client/api.js" */
/** @import { Credentials } from "../client/index.js" */

const RELOAD_WAIT = 1; // s, for the page before a reload to release its lock
const STORAGE_LOCK_EXPIRY = 24 * 3600; // s, after which a lock in storage counts as a crashed tab's

/** The viewer's `SessionProvider`, backed by the browser's storage and Web Locks. */
export class TabSession {
  #api;
  /** @type {{credentials: Credentials, release: () => void} | null} */
  #held = null;

  /** @param {Api} api */
  constructor(api) {
    this.#api = api;
    addEventListener("pagehide", () => this.#release());
  }

  /** This tab's session: the one it has, the one it had before a reload, or a new one. */
  async credentials() {
    if (tabStorage.get("engine") !== this.#api.engine) tabStorage.remove("session");
    tabStorage.set("engine", this.#api.engine);
    // A duplicated tab inherits the original's storage, but cannot get its lock.
    const held = this.#held?.credentials ?? (await this.#acquire(tabStorage.get("session")));
    if (held) return held;
    tabStorage.remove("session");
    await Promise.all(sharedStorage.suffixesOf("session:").map((id) => this.#endIfAbandoned(id)));
    const created = await this.#api.createSession();
    await this.#acquire(created);
    return created;
  }

  /** Drops a session that the server does not know. */
  forget() {
    if (this.#held) sharedStorage.remove(`session:${this.#held.credentials.id}`);
    tabStorage.remove("session");
    this.#release();
  }

  /** @param {Credentials | null} credentials */
  async #acquire(credentials) {
    const release = credentials?.id && (await lock(credentials.id, RELOAD_WAIT));
    if (!credentials || !release) return null;
    this.#held = { credentials, release };
    tabStorage.set("session", credentials);
    sharedStorage.set(`session:${credentials.id}`, credentials);
    return credentials;
  }

  #release() {
    this.#held?.release();
    this.#held = null;
  }

  /** @param {string} id */
  async #endIfAbandoned(id) {
    const name = /** @type {const} */ (`session:${id}`);
    const credentials = sharedStorage.get(name);
    const release = credentials && (await lock(id, 0));
    if (!release) return;
    try {
      await this.#api.endSession(credentials);
      sharedStorage.remove(name);
    } catch (error) {
      if (!(error instanceof ServiceError) || error.retryAfter === null) sharedStorage.remove(name);
    } finally {
      release();
    }
  }
}

/**
 * Locks a session for this tab.
 * @param {string} id
 * @param {number} wait Seconds.
 * @returns {Promise<(() => void) | null>} A function that unlocks, or null if another tab has it.
 */
function lock(id, wait) {
  return new Promise((resolve) => {
    if (!navigator.locks) return resolve(storageLock(id));
    const options = wait ? { signal: AbortSignal.timeout(1000 * wait) } : { ifAvailable: true };
    navigator.locks
      .request(`motionserve:${id}`, options, (granted) =>
        granted ? new Promise((release) => resolve(() => release(null))) : resolve(null),
      )
      .catch((error) => resolve(error.name === "SecurityError" ? storageLock(id) : null));
  });
}

/**
 * Pages served over plain HTTP have no Web Locks, and use a timestamp in storage instead.
 * @param {string} id
 */
function storageLock(id) {
  const name = /** @type {const} */ (`held:${id}`);
  if (Date.now() - (sharedStorage.get(name) ?? 0) < 1000 * STORAGE_LOCK_EXPIRY) return null;
  sharedStorage.set(name, Date.now());
  return () => sharedStorage.remove(name);
}
