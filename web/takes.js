/** The Record button, and the bar on which a take is scrubbed and downloaded. */

import { byId, element, setText } from "./dom.js";
import { FPS, difference, shifted } from "./qpos.js";
import { MAX_FRAMES, Recorder } from "./recorder.js";

/** @import { Api } from "./api.js" */
/** @import { Take } from "./recorder.js" */
/** @import { Chunk } from "./wire.js" */

/**
 * @typedef {object} Listener
 * @property {(message: string) => void} noticed
 * @property {() => void} reviewing A take is on show, in place of the live robot.
 * @property {() => void} scrubbed
 * @property {() => void} closed
 * @property {() => string | undefined} engine
 */

export class Takes {
  /** @type {Recorder | null} */
  recorder = null;
  /** @type {Take | null} The one on show. */
  take = null;

  #api;
  #listener;
  #frame = 0;
  #scrub = /** @type {HTMLInputElement} */ (byId("scrub"));

  /**
   * @param {Api} api
   * @param {Listener} listener
   */
  constructor(api, listener) {
    this.#api = api;
    this.#listener = listener;
    this.#scrub.oninput = () => {
      this.#frame = this.#scrub.valueAsNumber;
      listener.scrubbed();
    };
    for (const button of byId("take").querySelectorAll("button")) {
      button.onclick = () => (button.value ? this.#download(button.value) : this.close());
    }
  }

  /** The pose on show, or null while the robot is live. */
  get qpos() {
    if (!this.take) return null;
    const { frames } = this.take;
    const from = frames[Math.floor(this.#frame)];
    return shifted(from, difference(frames[Math.ceil(this.#frame)], from), this.#frame % 1);
  }

  /** @param {number} take The session's. A reset must follow. */
  start(take) {
    this.recorder = new Recorder(take);
  }

  stop() {
    const take = this.recorder?.finish();
    this.recorder = null;
    if (!take) return;
    if (take.frames.length < 2) return this.#listener.noticed("The robot did nothing to record.");
    [this.take, this.#frame, this.#scrub.max] = [take, 0, String(take.frames.length - 1)];
    byId("take").hidden = false;
    this.#listener.reviewing();
  }

  close() {
    if (!this.take) return;
    this.take = null;
    byId("take").hidden = true;
    this.#listener.closed();
  }

  /** @param {Chunk} chunk */
  receive(chunk) {
    if (this.recorder && !this.recorder.receive(chunk)) this.stop();
  }

  /** @param {number} seconds That the take on show plays on. */
  advance(seconds) {
    if (this.recorder && this.recorder.length >= MAX_FRAMES) this.stop();
    if (this.take && seconds)
      this.#frame = (this.#frame + FPS * seconds) % (this.take.frames.length - 1);
  }

  show() {
    const button = byId("record");
    const words = /** @type {HTMLElement} */ (button.querySelector("span"));
    button.ariaPressed = String(this.recorder !== null);
    words.textContent = this.recorder
      ? `Stop · ${Math.floor(this.recorder.length / FPS)} s`
      : "Record";
    if (!this.take) return;
    this.#scrub.valueAsNumber = Math.round(this.#frame);
    const [at, end] = [this.#frame, this.take.frames.length].map((n) => (n / FPS).toFixed(1));
    setText("clock", `${at} / ${end} s`);
  }

  /** @param {string} format */
  async #download(format) {
    if (!this.take) return;
    const { frames, script, exact } = this.take;
    try {
      const lines = script.map((step) => `  ${JSON.stringify(step)}`).join(",\n");
      const content =
        format === "json" ? `[\n${lines}\n]\n` : await this.#api.exported(frames, format);
      const href = URL.createObjectURL(new Blob([content]));
      element("a", { href, download: `take.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      if (format === "json" && this.#listener.engine() === "graph") {
        this.#listener.noticed("Replay it with motionserve plan --engine graph.");
      } else if (format === "json" && !exact) {
        this.#listener.noticed(
          "Part of this take came from the motion graph, so its replay will differ.",
        );
      }
    } catch (error) {
      this.#listener.noticed(/** @type {Error} */ (error).message);
    }
  }
}
