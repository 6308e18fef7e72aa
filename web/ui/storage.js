/** JSON values in the browser's storage. Where that is blocked or full, nothing is remembered. */

/** @import { Credentials } from "../client/api.js" */
/** @import { PlaybackPosition } from "../client/buffer.js" */

/**
 * @typedef {object} TabValues
 * @property {string} key The API key.
 * @property {Credentials} session
 * @property {string | null} engine The engine that `session` was created for.
 * @property {PlaybackPosition} played
 *
 * @typedef {{name: string} & Record<`session:${string}`, Credentials>
 *   & Record<`held:${string}`, number>} SharedValues The visitor's name, every tab's session, and
 *   the time (ms) at which each fallback lock was taken.
 */

// Servers under different path prefixes share an origin, and so its storage.
const PREFIX = `motionserve.v1:${new URL(".", document.baseURI).pathname}:`;

/** @template Values The type of the value under each name. */
class JsonStorage {
  #area;

  /** @param {"sessionStorage" | "localStorage"} area */
  constructor(area) {
    this.#area = area;
  }

  /**
   * @template {keyof Values & string} Name
   * @param {Name} name
   * @returns {Values[Name] | null}
   */
  get(name) {
    return this.#attempt((storage) => JSON.parse(storage.getItem(PREFIX + name) ?? "null"));
  }

  /**
   * @template {keyof Values & string} Name
   * @param {Name} name
   * @param {Values[Name]} value
   */
  set(name, value) {
    this.#attempt((storage) => storage.setItem(PREFIX + name, JSON.stringify(value)));
  }

  /** @param {keyof Values & string} name */
  remove(name) {
    this.#attempt((storage) => storage.removeItem(PREFIX + name));
  }

  /**
   * What follows `start` in each stored name that begins with it.
   * @param {string} start
   */
  suffixesOf(start) {
    const prefix = PREFIX + start;
    const keys = this.#attempt(Object.keys) ?? [];
    return keys.filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  }

  /**
   * @template Result
   * @param {(storage: Storage) => Result} action
   */
  #attempt(action) {
    try {
      return action(window[this.#area]);
    } catch {
      return null;
    }
  }
}

/** @type {JsonStorage<TabValues>} Survives a reload, and ends with the tab. */
export const tabStorage = new JsonStorage("sessionStorage");
/** @type {JsonStorage<SharedValues>} Shared by all tabs. */
export const sharedStorage = new JsonStorage("localStorage");
