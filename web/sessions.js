/**
 * Which session is this tab's. A reload resumes it. A client may hold only a few sessions, and a
 * page cannot tell being closed from being reloaded, so the next tab ends those that none holds.
 */

import { ENGINE } from "./api.js";
import { allTabs, thisTab } from "./storage.js";
import { ServiceError } from "./wire.js";

/** @import { Api, Credentials } from "./api.js" */

const RELOAD_WAIT = 1; // s, for the page before a reload to let go of its lock
const LONGEST_MARK = 24 * 3600; // s, after which a tab that left its mark is taken to have crashed

export class TabSession {
  #api;
  /** @type {{credentials: Credentials, release: () => void} | null} */
  #held = null;

  /** @param {Api} api */
  constructor(api) {
    this.#api = api;
    addEventListener("pagehide", () => this.#letGo());
  }

  /** This tab's session: the one it has, the one it had before a reload, or a new one. */
  async credentials() {
    if ((thisTab.get("engine") ?? null) !== ENGINE) thisTab.remove("session");
    thisTab.set("engine", ENGINE);
    // A duplicated tab inherits the original's storage, but cannot get its lock.
    const held = this.#held?.credentials ?? (await this.#hold(thisTab.get("session")));
    if (held) return held;
    thisTab.remove("session");
    await Promise.all(allTabs.namesStarting("session:").map((name) => this.#endIfAbandoned(name)));
    const created = await this.#api.createSession();
    await this.#hold(created);
    return created;
  }

  /** The server no longer knows the session. */
  forget() {
    if (this.#held) allTabs.remove(`session:${this.#held.credentials.id}`);
    thisTab.remove("session");
    this.#letGo();
  }

  /** @param {Credentials | null} credentials */
  async #hold(credentials) {
    const release = credentials?.id && (await lock(credentials.id, RELOAD_WAIT));
    if (!release) return null;
    this.#held = { credentials, release };
    thisTab.set("session", credentials);
    allTabs.set(`session:${credentials.id}`, credentials);
    return credentials;
  }

  #letGo() {
    this.#held?.release();
    this.#held = null;
  }

  /** @param {string} name */
  async #endIfAbandoned(name) {
    const credentials = allTabs.get(name);
    const release = credentials?.id && (await lock(credentials.id, 0));
    if (!release) return;
    try {
      await this.#api.endSession(credentials);
      allTabs.remove(name);
    } catch (error) {
      if (!(error instanceof ServiceError) || error.retryAfter === null) allTabs.remove(name);
    } finally {
      release();
    }
  }
}

/**
 * Takes a session for this tab.
 * @param {string} id
 * @param {number} wait Seconds.
 * @returns {Promise<(() => void) | null>} What releases it, or null if another tab has it.
 */
function lock(id, wait) {
  return new Promise((resolve) => {
    if (!navigator.locks) return resolve(mark(id));
    const options = wait ? { signal: AbortSignal.timeout(1000 * wait) } : { ifAvailable: true };
    navigator.locks
      .request(`motionserve:${id}`, options, (granted) =>
        granted ? new Promise((release) => resolve(() => release(null))) : resolve(null),
      )
      .catch((error) => resolve(error.name === "SecurityError" ? mark(id) : null));
  });
}

/**
 * Pages served over plain HTTP have no Web Locks, and leave a mark in storage instead.
 * @param {string} id
 */
function mark(id) {
  const name = `held:${id}`;
  if (Date.now() - (allTabs.get(name) ?? 0) < 1000 * LONGEST_MARK) return null;
  allTabs.set(name, Date.now());
  return () => allTabs.remove(name);
}
