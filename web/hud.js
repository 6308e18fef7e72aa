/** Everything on the page but the picture: the state, the figures and the buttons. */

import { byId, element, setText } from "./dom.js";

/** @import { StreamBuffer } from "./buffer.js" */
/** @import { Status } from "./connection.js" */
/** @import { KeyedStyle } from "./keyboard.js" */

/**
 * @typedef {object} Listener
 * @property {(name: string) => void} style
 * @property {() => void} pause
 * @property {() => void} reset
 * @property {() => void} retry
 * @property {(key: string) => void} key
 */

const NOTICE_SECONDS = 6;

/**
 * For each state: its word in the corner, then the title and advice of its card, if it has one.
 * @type {Record<Status["state"] | "paused" | "replay" | "fallback" | "unstored" | "no-webgl", string[]>}
 */
const WORDS = {
  live: ["Live"],
  paused: ["Paused"],
  replay: ["Replay"],
  fallback: ["On the motion graph"],
  unstored: [
    "Not stored",
    "Your session is not being stored",
    "You can walk on, but a restart of the server would lose your place.",
  ],
  connecting: ["Connecting", "Connecting"],
  reconnecting: ["Reconnecting", "Reconnecting"],
  full: [
    "Waiting",
    "The server is full",
    "Keep this page open, and you get in when there is room.",
  ],
  crowded: [
    "Waiting",
    "Too many sessions from your address",
    "Close another tab of this page, or wait for a session to expire.",
  ],
  key: ["Locked", "This server needs an API key", "Whoever runs the server can give you one."],
  failed: ["Stopped", "The viewer cannot go on"],
  "no-webgl": [
    "No WebGL",
    "This browser cannot draw the robot",
    "The viewer needs WebGL 2. Turn on graphics acceleration, or try another browser.",
  ],
};

export class Hud {
  #listener;
  #noticeTimer = 0;

  /** @param {Listener} listener */
  constructor(listener) {
    this.#listener = listener;
    byId("pause").onclick = listener.pause;
    byId("reset").onclick = listener.reset;
    byId("retry").onclick = listener.retry;
    byId("key-form").onsubmit = (event) => {
      event.preventDefault();
      const field = /** @type {HTMLInputElement} */ (byId("key"));
      listener.key(field.value);
      field.value = "";
    };
    // A clicked button would keep the focus, and with it the space bar.
    addEventListener("mousedown", (event) => {
      if (event.target instanceof Element && event.target.closest("button")) event.preventDefault();
    });
    labelKeys();
  }

  /** @param {KeyedStyle[]} styles */
  offerStyles(styles) {
    const buttons = styles.map(({ name, description, code }) => {
      const onclick = () => this.#listener.style(name);
      const clashes = styles.filter((other) => label(other.name) === label(name)).length > 1;
      const words = label(name, clashes);
      const button = element("button", { value: name, title: description, onclick }, words);
      if (code) {
        const key = element("kbd", {}, code.slice(-1));
        key.dataset.code = code;
        button.prepend(key);
      }
      return button;
    });
    byId("styles").replaceChildren(...buttons);
    labelKeys();
  }

  /**
   * @param {keyof typeof WORDS} state
   * @param {string} [detail] The cause, for a state that has no advice or was refused a key.
   * @param {number} [retryIn] Seconds.
   */
  showState(state, detail = "", retryIn = 0) {
    const [word, title = "", advice = ""] = WORDS[state];
    const changed = document.body.dataset.state !== state;
    if (changed) document.body.dataset.state = state;
    setText("state", word);
    setText("card-title", title);
    setText("card-text", state === "key" ? detail || advice : advice || detail);
    setText("countdown", retryIn > 0 ? `Trying again in ${Math.ceil(retryIn)} s` : "");
    if (changed) byId("key")[state === "key" ? "focus" : "blur"]();
  }

  /**
   * @param {{style: string, paused: boolean, down: Set<string>}} controls
   * @param {StreamBuffer | null} buffer
   */
  showControls({ style, paused, down }, buffer) {
    for (const button of byId("styles").querySelectorAll("button")) {
      const pressed = String(button.value === style);
      if (button.ariaPressed !== pressed) button.ariaPressed = pressed;
    }
    for (const key of byId("legend").querySelectorAll("kbd")) {
      key.classList.toggle("down", down.has(key.dataset.code ?? ""));
    }
    setText("pause-label", paused ? "Resume" : "Pause");
    setText("latency", buffer?.roundTrip ? `${Math.round(1000 * buffer.roundTrip)} ms` : "–");
    setText(
      "buffered",
      buffer ? `${buffer.buffered} frame${buffer.buffered === 1 ? "" : "s"}` : "–",
    );
  }

  /** @param {string} message */
  notice(message) {
    setText("notice", message);
    clearTimeout(this.#noticeTimer);
    this.#noticeTimer = setTimeout(() => setText("notice", ""), 1000 * NOTICE_SECONDS);
  }
}

/**
 * "Happy dance" for `walk_happy_dance`: nearly every style is a walk.
 * @param {string} name
 * @param {boolean} [whole] Leave nothing out.
 */
export function label(name, whole = false) {
  const short = name.replace(/^walk_(?=.)|(?<=.)(?<!^my)_walk$/, "");
  const words = (whole ? name : short).replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Writes on each letter key what the visitor's own keyboard has there, where the browser says. */
async function labelKeys() {
  const { keyboard } = /** @type {{keyboard?: {getLayoutMap(): Promise<Map<string, string>>}}} */ (
    navigator
  );
  const layout = await keyboard?.getLayoutMap().catch(() => null);
  for (const key of document.querySelectorAll("kbd")) {
    const letter = key.dataset.code?.startsWith("Key") && layout?.get(key.dataset.code);
    if (letter) key.textContent = letter.toUpperCase();
  }
}
