/** JSON values in the browser's storage. Where that is blocked or full, nothing is remembered. */

/** @import { Command, Credentials } from "../client/index.js" */
/** @import { PlaybackPosition } from "../client/buffer.js" */
/** @import { Seat } from "../client/room.js" */
/** @import { Blend } from "../input/steering.js" */
/** @import { OpenTake } from "./takes.js" */

/**
 * @typedef {object} TabValues
 * @property {string} key The API key.
 * @property {Credentials} session
 * @property {string | null} engine The engine that `session` was created for.
 * @property {string} name The default name that this tab was dealt.
 * @property {{style: string, blend: Blend, speed: number | null}} controls
 * @property {{sessionId: string, position: PlaybackPosition, goal: Command | null,
 *   seat: Seat | null}} progress
 * @property {OpenTake} take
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
    return this.#attempt((storage) =>
      JSON.parse(storage.getItem(PREFIX + name) ?? "null", unpackRow),
    );
  }

  /**
   * @template {keyof Values & string} Name
   * @param {Name} name
   * @param {Values[Name]} value
   * @returns {boolean} Whether it was stored.
   */
  set(name, value) {
    const text = JSON.stringify(value, packRow);
    return this.#attempt((storage) => storage.setItem(PREFIX + name, text)) !== null;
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

/**
 * Stores a row of numbers as base64 of float32, so that a take of four minutes fits.
 * @type {(key: string, value: unknown) => unknown}
 */
function packRow(_, value) {
  if (!(value instanceof Float64Array)) return value;
  return { f32: btoa(String.fromCharCode(...new Uint8Array(Float32Array.from(value).buffer))) };
}

/** @type {(key: string, value: {f32?: string} | null) => unknown} */
function unpackRow(_, value) {
  if (!value?.f32) return value;
  const bytes = Uint8Array.from(atob(value.f32), (character) => character.charCodeAt(0));
  return Float64Array.from(new Float32Array(bytes.buffer));
}

/** @type {JsonStorage<TabValues>} Survives a reload, and ends with the tab. */
export const tabStorage = new JsonStorage("sessionStorage");
/** @type {JsonStorage<SharedValues>} Shared by all tabs. */
export const sharedStorage = new JsonStorage("localStorage");

/** The name that the visitor has typed in any tab, or else one that this tab keeps. */
export function visitorName() {
  const dealt = tabStorage.get("name") ?? `Visitor ${Math.floor(100 + 900 * Math.random())}`;
  tabStorage.set("name", dealt);
  return sharedStorage.get("name") || dealt;
}
