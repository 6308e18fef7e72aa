/** JSON values in the browser's storage. Where that is blocked or full, nothing is remembered. */

// Servers under different path prefixes share an origin, and so its storage.
const PREFIX = `motionserve.v1:${new URL(".", document.baseURI).pathname}:`;

class Shelf {
  #area;

  /** @param {"sessionStorage" | "localStorage"} area */
  constructor(area) {
    this.#area = area;
  }

  /** @param {string} name */
  get(name) {
    return this.#use((storage) => JSON.parse(storage.getItem(PREFIX + name) ?? "null"));
  }

  /**
   * @param {string} name
   * @param {unknown} value
   */
  set(name, value) {
    this.#use((storage) => storage.setItem(PREFIX + name, JSON.stringify(value)));
  }

  /** @param {string} name */
  remove(name) {
    this.#use((storage) => storage.removeItem(PREFIX + name));
  }

  /** @param {string} start */
  namesStarting(start) {
    const keys = this.#use(Object.keys) ?? [];
    return keys.filter((key) => key.startsWith(PREFIX + start)).map((k) => k.slice(PREFIX.length));
  }

  /**
   * @template T
   * @param {(storage: Storage) => T} action
   */
  #use(action) {
    try {
      return action(window[this.#area]);
    } catch {
      return null;
    }
  }
}

/** Lasts through a reload, and ends with the tab. */
export const thisTab = new Shelf("sessionStorage");
export const allTabs = new Shelf("localStorage");
