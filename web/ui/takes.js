/** The Record button, and the bar on which a take is reviewed, simulated and downloaded. */

import { FPS, groundPosition, interpolate, transform } from "../client/qpos.js";
import { MAX_FRAMES, Recorder } from "../client/recorder.js";
import { byId, element, setText } from "./dom.js";
import { reportFailure, showNotice, withProgress } from "./notice.js";

/** @import { Api } from "../client/api.js" */
/** @import { Credentials, Qpos } from "../client/index.js" */
/** @import { Take } from "../client/recorder.js" */
/** @import { Visitor } from "../client/room.js" */
/** @import { Chunk } from "../client/wire.js" */
/** @import { PlanView } from "../scene/overlays.js" */

/**
 * @typedef {object} Listener
 * @property {() => void} onOpen A take is shown in place of the live robot.
 * @property {() => void} onScrub
 * @property {() => void} onClose
 * @property {() => boolean} usesGraph Whether the session's engine is the motion graph.
 * @property {() => Credentials | null} session
 *
 * @typedef {Take & {downloaded?: boolean}} OpenTake
 */

const MAX_SIMULATED_FRAMES = 60 * FPS;
const BESIDE = 0.9; // m from the reference to the simulated robot

/** Records a take, then plays it in place of the live robot until it is closed. */
export class TakePanel {
  /** @type {Recorder | null} Set while recording. */
  recorder = null;
  /** @type {OpenTake | null} The take under review. */
  take = null;

  #api;
  #listener;
  #frame = 0;
  /** @type {Qpos[]} */
  #simulated = [];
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
    byId("close-take").onclick = () => this.#close();
    for (const button of byId("take").querySelectorAll("button")) {
      button.onclick ??= async () => {
        if (!this.take) return;
        button.disabled = true;
        const { take } = this;
        await reportFailure(
          button.value ? this.#download(take, button.value) : this.#simulate(take),
        );
        button.disabled = false;
      };
    }
  }

  /** The take's current pose, or null while the robot is live. */
  get qpos() {
    return this.take && this.#poseIn(this.take.frames);
  }

  /** Where the camera looks: at the take, or between it and its simulation. Null while live. */
  get centre() {
    const { qpos } = this;
    const aside = this.#simulated.length ? BESIDE / 2 : 0;
    return qpos && groundPosition(transform(qpos, [aside, 0]));
  }

  /** @returns {Visitor[]} The simulated robot beside the take, if there is one. */
  get companions() {
    if (!this.#simulated.length) return [];
    return [{ name: "Simulated", qpos: transform(this.#poseIn(this.#simulated), [BESIDE, 0]) }];
  }

  /** @returns {PlanView | null} The plan that the take is in, for the debug view. */
  get plan() {
    if (!this.take) return null;
    const { frames, contacts, plans } = this.take;
    const frame = Math.floor(this.#frame);
    const begun = plans.filter(({ start }) => start <= frame);
    const { start, length, targets, milliseconds } = begun[begun.length - 1];
    return {
      targets,
      milliseconds,
      frame: frame - start,
      length,
      contacts: contacts[frame],
      path: frames.slice(frame, start + length).map(groundPosition),
      starts: begun.map((each) => groundPosition(frames[each.start])),
    };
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
    if (!this.recorder) return;
    const take = this.snapshot();
    this.recorder = null;
    if (take) this.open(take);
    else showNotice("The robot did nothing to record.");
  }

  /** @returns {OpenTake | null} The take that is open or being recorded, unless it is empty. */
  snapshot() {
    const take = this.take ?? this.recorder?.finish();
    return take && take.frames.length > 1 ? take : null;
  }

  /** @param {OpenTake} take */
  open(take) {
    this.take = take;
    this.#frame = 0;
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
    byId("record").ariaPressed = String(this.recorder !== null);
    const seconds = this.recorder && Math.floor(this.recorder.length / FPS);
    setText("record-label", seconds === null ? "Record" : `Stop ${seconds} s`);
    if (!this.take) return;
    this.#scrub.valueAsNumber = Math.round(this.#frame);
    const [at, end] = [this.#frame, this.take.frames.length].map((n) => (n / FPS).toFixed(1));
    setText("clock", `${at} / ${end} s`);
  }

  /** @param {Qpos[]} frames After their last, that one is held. */
  #poseIn(frames) {
    const frame = Math.min(this.#frame, frames.length - 1);
    return interpolate(frames[Math.floor(frame)], frames[Math.ceil(frame)], frame % 1);
  }

  #close() {
    if (!this.take?.downloaded && !confirm("This take has not been downloaded. Discard it?"))
      return;
    this.take = null;
    this.#simulated = [];
    byId("take").hidden = true;
    this.#listener.onClose();
  }

  /** @param {Take} take */
  async #simulate(take) {
    const frames = take.frames.slice(0, MAX_SIMULATED_FRAMES);
    const result = await withProgress("Simulating the take", this.#api.simulate(frames));
    if (take !== this.take) return;
    this.#simulated = result.qpos.map((row) => Float64Array.from(row));
    this.#frame = 0;
    const part = frames.length < take.frames.length ? `the first ${frames.length / FPS} s of ` : "";
    showNotice(
      result.followed
        ? `In physics, the robot followed ${part}the take.`
        : `In physics, the robot did not follow the take: ${result.reasons.join("; ")}.`,
    );
  }

  /**
   * @param {OpenTake} take
   * @param {string} format
   */
  async #download(take, format) {
    const making =
      format === "json" ? this.#script(take) : this.#api.exportMotion(take.frames, format);
    const { file, notes } = await withProgress(`Making take.${format}`, making);
    save(file, `take.${format}`);
    take.downloaded = true;
    if (notes.length) showNotice(`take.${format}: ${notes.join("; ")}.`);
  }

  /**
   * The script's file. The clips that it names are saved too, as styles.
   * @param {Take} take
   */
  async #script({ script, clips, usedFallback, avoided }) {
    const [session, usesGraph] = [this.#listener.session(), this.#listener.usesGraph()];
    const flags = `${usesGraph ? " --engine graph" : ""}${clips.length ? " --styles ." : ""}`;
    const notes = [`replay it with “motionserve plan take.json${flags}”`];
    for (const name of clips) {
      const style = session && (await this.#api.clipStyle(session, name).catch(() => null));
      if (style) save(style, `${name}.style`);
      notes.push(
        `it needs ${name}.style, which ${style ? "is saved with it" : "the server did not give"}`,
      );
    }
    if (usedFallback) notes.push("part came from the motion graph, so the replay will differ");
    if (avoided) notes.push("it walked round a prop or a visitor, so the replay will differ");
    const lines = script.map((step) => `  ${JSON.stringify(step)}`).join(",\n");
    return { file: new Blob([`[\n${lines}\n]\n`]), notes };
  }
}

/**
 * Has the browser save a file.
 * @param {Blob} file
 * @param {string} name
 */
function save(file, name) {
  const href = URL.createObjectURL(file);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
