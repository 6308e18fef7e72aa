/** Keyboard input. Keys are matched by physical position, so that WASD works in every layout. */

import { IDLE } from "../client/wire.js";

/** @import { Action, Style } from "../client/index.js" */
/** @import { Stick } from "./steering.js" */

/**
 * @typedef {Style & {code: string}} KeyedStyle `code` is empty when the digits have run out.
 *
 * @typedef {object} Actions
 * @property {(move: Stick, face: Stick) => void} setSticks
 * @property {(name: string) => void} setStyle
 * @property {(name: string) => void} playAction
 * @property {() => void} togglePause
 * @property {() => void} reset
 * @property {(code: string, repeat: boolean) => boolean} pressToolKey True if it is a shortcut.
 */

const MOVE = ["KeyW", "KeyA", "KeyS", "KeyD"];
const FACE = ["ArrowUp", "ArrowLeft", "ArrowDown", "ArrowRight"];
const PAUSE = ["Space", "KeyP"];
const TOOLS = ["KeyL", "KeyM", "KeyN", "KeyK", "KeyH"];
const RESET = "Backspace";
const AUTOMATIC_STYLES = [IDLE, "walk_left", "walk_right"];

/**
 * The styles that a visitor can choose, with the plain walk first, each with its key's code. A
 * style whose key is missing or taken gets a free digit.
 * @param {Style[]} styles
 * @returns {KeyedStyle[]}
 */
export function assignStyleKeys(styles) {
  const taken = new Set([...MOVE, ...PAUSE, ...TOOLS]);
  /** @param {string} key */
  const claim = (key) => {
    const code = /\d/.test(key) ? `Digit${key}` : letterCode(key);
    if (!key || taken.has(code)) return "";
    taken.add(code);
    return code;
  };
  const keyed = styles
    .filter(({ name }) => !AUTOMATIC_STYLES.includes(name))
    .sort((a, b) => Number(b.name === "walk") - Number(a.name === "walk"))
    .map((style) => ({ ...style, code: claim(style.key ?? "") }));
  for (const style of keyed) {
    for (const digit of "1234567890") style.code ||= claim(digit);
  }
  return keyed;
}

/** @param {string} letter */
export function letterCode(letter) {
  return `Key${letter.toUpperCase()}`;
}

/** Turns the window's key events into actions. */
export class Keyboard {
  /** @type {KeyedStyle[]} */
  styles = [];
  /** @type {Action[]} Each is played by its key with Shift. */
  builtIn = [];
  /** @type {Set<string>} The codes of the direction keys that are down. */
  down = new Set();

  #actions;

  /** @param {Actions} actions */
  constructor(actions) {
    this.#actions = actions;
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("keyup", ({ code }) => this.down.delete(code) && this.#reportSticks());
    // After each of these, the page may miss a key's release.
    for (const type of ["blur", "visibilitychange", "contextmenu"]) {
      addEventListener(type, (event) => event.defaultPrevented || this.#releaseAll());
    }
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { code, target } = event;
    if (event.metaKey) return this.#releaseAll(); // macOS swallows key-ups while it is down
    if (event.ctrlKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (target instanceof HTMLInputElement && (target.type !== "range" || FACE.includes(code)))
      return;
    if (code === "Space" && target instanceof HTMLButtonElement) return;

    const style = code && this.styles.find((style) => style.code === code);
    const action = event.shiftKey && this.builtIn.find(({ key }) => letterCode(key) === code);
    if (action) {
      if (!event.repeat) this.#actions.playAction(action.name);
    } else if (MOVE.includes(code) || FACE.includes(code)) {
      if (!this.down.has(code)) {
        this.down.add(code);
        this.#reportSticks();
      }
    } else if (PAUSE.includes(code)) {
      if (!event.repeat) this.#actions.togglePause();
    } else if (code === RESET) {
      if (!event.repeat) this.#actions.reset();
    } else if (style) {
      this.#actions.setStyle(style.name);
    } else if (!this.#actions.pressToolKey(event.key === "?" ? "KeyH" : code, event.repeat)) {
      return;
    }
    event.preventDefault();
  }

  #releaseAll() {
    this.down.clear();
    this.#reportSticks();
  }

  #reportSticks() {
    /**
     * @param {string[]} codes
     * @returns {Stick}
     */
    const stick = (codes) => {
      const [up, left, down, right] = codes.map((code) => Number(this.down.has(code)));
      return [right - left, up - down];
    };
    this.#actions.setSticks(stick(MOVE), stick(FACE));
  }
}
