/** The Record button, and the bar on which a recorded take is reviewed and downloaded. */

import { FPS, interpolate } from "../client/qpos.js";
import { MAX_FRAMES, Recorder } from "../client/recorder.js";
import { byId, element, setText } from "./dom.js";
import { showNotice } from "./notice.js";

/** @import { Api } from "../client/api.js" */
/** @import { Take } from "../client/recorder.js" */
/** @import { Chunk } from "../client/wire.js" */

/**
 * @typedef {object} Listener
 * @property {() => void} onOpen A take is shown in place of the live robot.
 * @property {() => void} onScrub
 * @property {() => void} onClose
 * @property {() => boolean} usesGraph Whether the session's engine is the motion graph.
 */

/** Records a take, then plays it in place of the live robot until it is closed. */
export class TakePanel {
  /** @type {Recorder | null} Set while recording. */
  recorder = null;
  /** @type {Take | null} The take under review. */
  take = null;

  #api;
  #listener;
  #frame = 0;
  #downloaded = false;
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
      listener.onScrub();
    };
    for (const button of byId("take").querySelectorAll("button")) {
      const download = () =>
        this.#download(button.value).catch(({ message }) => showNotice(message));
      button.onclick = button.value ? download : () => this.#close();
    }
  }

  /** The take's current pose, or null while the robot is live. */
  get qpos() {
    if (!this.take) return null;
    const { frames } = this.take;
    const frame = this.#frame;
    return interpolate(frames[Math.floor(frame)], frames[Math.ceil(frame)], frame % 1);
  }

  /**
   * Starts recording at the next reset, which the caller must request.
   * @param {number} take The session's current `take` number.
   */
  startRecording(take) {
    this.recorder = new Recorder(take);
  }

  /** Stops recording, if it is, and opens the take for review. */
  stopRecording() {
    const take = this.recorder?.finish();
    this.recorder = null;
    if (!take) return;
    if (take.frames.length < 2) return showNotice("The robot did nothing to record.");
    this.take = take;
    this.#frame = 0;
    this.#downloaded = false;
    this.#scrub.max = String(take.frames.length - 1);
    byId("take").hidden = false;
    this.#listener.onOpen();
  }

  /**
   * Passes a chunk to the recorder.
   * @param {Chunk} chunk
   */
  receive(chunk) {
    if (this.recorder && !this.recorder.receive(chunk)) this.stopRecording();
  }

  /**
   * Plays the take under review in a loop, and stops a recording that has reached its limit.
   * @param {number} seconds Since the last call.
   */
  advance(seconds) {
    if (this.recorder && this.recorder.length >= MAX_FRAMES) this.stopRecording();
    if (this.take && seconds)
      this.#frame = (this.#frame + FPS * seconds) % (this.take.frames.length - 1);
  }

  /** Shows the recording's length, or the position in the take. */
  update() {
    const button = byId("record");
    const caption = /** @type {HTMLElement} */ (button.querySelector("span"));
    button.ariaPressed = String(this.recorder !== null);
    caption.textContent = this.recorder
      ? `Stop · ${Math.floor(this.recorder.length / FPS)} s`
      : "Record";
    if (!this.take) return;
    this.#scrub.valueAsNumber = Math.round(this.#frame);
    const [at, end] = [this.#frame, this.take.frames.length].map((n) => (n / FPS).toFixed(1));
    setText("clock", `${at} / ${end} s`);
  }

  #close() {
    if (!this.#downloaded && !confirm("This take has not been downloaded. Discard it?")) return;
    this.take = null;
    byId("take").hidden = true;
    this.#listener.onClose();
  }

  /** @param {string} format */
  async #download(format) {
    if (!this.take) return;
    const { file, notes } =
      format === "json"
        ? this.#scriptFile(this.take)
        : await this.#api.exportMotion(this.take.frames, format);
    const href = URL.createObjectURL(file);
    element("a", { href, download: `take.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    this.#downloaded = true;
    if (notes.length) showNotice(`take.${format}: ${notes.join("; ")}.`);
  }

  /** @param {Take} take */
  #scriptFile({ script, usedFallback }) {
    const lines = script.map((step) => `  ${JSON.stringify(step)}`).join(",\n");
    const notes = [];
    if (this.#listener.usesGraph()) notes.push("replay it with motionserve plan --engine graph");
    else if (usedFallback) notes.push("part came from the motion graph, so the replay will differ");
    return { file: new Blob([`[\n${lines}\n]\n`]), notes };
  }
}
