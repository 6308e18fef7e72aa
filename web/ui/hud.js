/** The heads-up display: the connection's state and figures, and the playback buttons. */

import { now } from "../client/connection.js";
import { byId, labelKeys, setText } from "./dom.js";

/** @import { StreamBuffer } from "../client/buffer.js" */
/** @import { Status } from "../client/index.js" */

/**
 * @typedef {object} Actions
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
  closed: ["Stopped"],
  failed: ["Stopped", "The viewer cannot go on"],
  "no-webgl": [
    "No WebGL",
    "This browser cannot draw the robot",
    "The viewer needs WebGL 2. Turn on graphics acceleration, or try another browser.",
  ],
};

/** Binds the page's buttons to actions, and shows the viewer's state. */
export class Hud {
  /** @param {Actions} actions */
  constructor(actions) {
    byId("pause").onclick = actions.togglePause;
    byId("reset").onclick = actions.reset;
    byId("retry").onclick = actions.retry;
    byId("key-form").onsubmit = (event) => {
      event.preventDefault();
      const field = /** @type {HTMLInputElement} */ (byId("key"));
      actions.setApiKey(field.value);
      field.value = "";
    };
    labelKeys();
  }

  /** The state that is shown. */
  get state() {
    return document.body.dataset.state ?? "";
  }

  /**
   * Shows why the connection is not live.
   * @param {Status} status
   * @param {boolean} hasKey Whether an API key was given.
   */
  showWaiting({ state, error, retryAt = 0 }, hasKey) {
    const detail = state === "key" ? (hasKey ? "That key was refused." : "") : error?.message;
    this.showState(state, detail, retryAt - now());
  }

  /**
   * Shows a state in the corner and on the card. The style sheets read it from `data-state`.
   * @param {keyof typeof STATE_TEXTS} state
   * @param {string} [detail] The cause, shown for a refused key and where there is no advice.
   * @param {number} [retryIn] Seconds.
   */
  showState(state, detail = "", retryIn = 0) {
    const [status, title = "", advice = ""] = STATE_TEXTS[state];
    const changed = this.state !== state;
    if (changed) document.body.dataset.state = state;
    setText("state", status);
    setText("card-title", title);
    setText("card-text", state === "key" ? detail || advice : advice || detail);
    setText("countdown", retryIn > 0 ? `Trying again in ${Math.ceil(retryIn)} s` : "");
    if (changed) byId("key")[state === "key" ? "focus" : "blur"]();
  }

  /**
   * Shows the keys that are down, the latency and the buffered frames.
   * @param {{paused: boolean, down: Set<string>}} controls
   * @param {StreamBuffer | null} buffer
   */
  showControls({ paused, down }, buffer) {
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
