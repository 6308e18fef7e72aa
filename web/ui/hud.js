/** The heads-up display: the connection's state and figures, and the style and playback buttons. */

import { byId, element, setText } from "./dom.js";

/** @import { StreamBuffer } from "../client/buffer.js" */
/** @import { Status } from "../client/connection.js" */
/** @import { KeyedStyle } from "../input/keyboard.js" */

/**
 * @typedef {object} Actions
 * @property {(name: string) => void} setStyle
 * @property {() => void} togglePause
 * @property {() => void} reset
 * @property {() => void} retry
 * @property {(key: string) => void} setApiKey
 */

/**
 * For each state: its label in the corner, then the title and advice of its card, if it has one.
 * @type {Record<Status["state"] | "paused" | "replay" | "fallback" | "unstored" | "no-webgl",
 *   string[]>}
 */
const STATE_TEXTS = {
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
    "Close another tab of this page, or wait until someone here pauses.",
  ],
  key: ["Locked", "This server needs an API key", "Whoever runs the server can give you one."],
  failed: ["Stopped", "The viewer cannot go on"],
  "no-webgl": [
    "No WebGL",
    "This browser cannot draw the robot",
    "The viewer needs WebGL 2. Turn on graphics acceleration, or try another browser.",
  ],
};

/** Binds the page's buttons to actions, and shows the viewer's state. */
export class Hud {
  #actions;

  /** @param {Actions} actions */
  constructor(actions) {
    this.#actions = actions;
    byId("pause").onclick = actions.togglePause;
    byId("reset").onclick = actions.reset;
    byId("retry").onclick = actions.retry;
    byId("key-form").onsubmit = (event) => {
      event.preventDefault();
      const field = /** @type {HTMLInputElement} */ (byId("key"));
      actions.setApiKey(field.value);
      field.value = "";
    };
    // A clicked button would keep the focus, and with it the space bar.
    addEventListener("mousedown", (event) => {
      if (event.target instanceof Element && event.target.closest("button")) event.preventDefault();
    });
    labelKeys();
  }

  /**
   * Makes a button for each style.
   * @param {KeyedStyle[]} styles
   */
  setStyles(styles) {
    const buttons = styles.map(({ name, description, code }) => {
      const onclick = () => this.#actions.setStyle(name);
      const clashes =
        styles.filter((other) => styleLabel(other.name) === styleLabel(name)).length > 1;
      const text = styleLabel(name, clashes);
      const button = element("button", { value: name, title: description, onclick }, text);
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
   * Shows a state in the corner and on the card. The style sheets read it from `data-state`.
   * @param {keyof typeof STATE_TEXTS} state
   * @param {string} [detail] The cause, shown for a refused key and where there is no advice.
   * @param {number} [retryIn] Seconds.
   */
  showState(state, detail = "", retryIn = 0) {
    const [status, title = "", advice = ""] = STATE_TEXTS[state];
    const changed = document.body.dataset.state !== state;
    if (changed) document.body.dataset.state = state;
    setText("state", status);
    setText("card-title", title);
    setText("card-text", state === "key" ? detail || advice : advice || detail);
    setText("countdown", retryIn > 0 ? `Trying again in ${Math.ceil(retryIn)} s` : "");
    if (changed) byId("key")[state === "key" ? "focus" : "blur"]();
  }

  /**
   * Shows the chosen style, the keys that are down, the latency and the buffered frames.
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
}

/**
 * A style's name for display: "Happy dance" for `walk_happy_dance`, as most styles are walks.
 * @param {string} name
 * @param {boolean} [whole] Keep the word "walk".
 */
export function styleLabel(name, whole = false) {
  const short = name.replace(/^walk_(?=.)|(?<=.)(?<!^my)_walk$/, "");
  const words = (whole ? name : short).replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Relabels the letter keys for the visitor's keyboard layout, if the browser reports it. */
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
