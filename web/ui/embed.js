/** The messages between a viewer in a frame and the page that holds it. */

/** @import { Command, Frame, Push, Style } from "../client/index.js" */

/**
 * @typedef {object} Actions
 * @property {(command: Command) => void} steer
 * @property {(push: Partial<Push>) => void} push
 * @property {() => void} reset
 * @property {(paused: boolean) => void} pause
 * @property {(file: Blob) => Promise<void>} wear
 */

const FRAME_INTERVAL = 1000 / 30; // ms

/** Obeys and informs the parent page, if its origin is this one or one that the server allows. */
export class HostPage {
  #actions;
  /** @type {string | null} */
  #origin = null;
  /** @type {Style[]} */
  #styles = [];
  #state = "";
  #atRest = true;
  #frameSentAt = -Infinity;
  #begin = () => {};
  /** The first session's start. Messages wait for it, in order. */
  #begun = new Promise((resolve) => (this.#begin = () => resolve(null)));

  /** @param {Actions} actions */
  constructor(actions) {
    this.#actions = actions;
    if (parent === window) return;
    const allowed = fetch("static/origins").then(
      (answer) => answer.json(),
      () => [],
    );
    /** @param {string} origin */
    const admit = async (origin) => {
      const origins = [location.origin, ...(await allowed)];
      const isAllowed = origin !== "null" && (origins.includes(origin) || origins.includes("*"));
      if (isAllowed && origin !== this.#origin) this.#greet(origin);
      return isAllowed;
    };
    // Where the browser tells neither, the origin is learnt from the page's first message.
    admit(location.ancestorOrigins?.[0] ?? new URL(document.referrer || "about:blank").origin);
    addEventListener("message", async ({ source, origin, data }) => {
      if (source !== parent || !(await admit(origin))) return;
      await this.#begun;
      await this.#obey(data).catch(({ message }) => this.sendError(message));
    });
  }

  /** @param {Style[]} styles A session has begun, in which a command can name these. */
  sendReady(styles) {
    this.#styles = styles;
    this.#send({ type: "ready", styles });
    this.#begin();
  }

  /** @param {string} state It is sent if it has changed. */
  sendState(state) {
    if (state !== this.#state) this.#send({ type: "state", state });
    this.#state = state;
  }

  /** @param {Frame} frame It is sent up to 30 times a second, unless the robot has been at rest. */
  sendFrame(frame) {
    const stops = frame.atRest && !this.#atRest;
    const isDue = !frame.atRest && performance.now() - this.#frameSentAt >= FRAME_INTERVAL;
    this.#atRest = frame.atRest;
    if (!(stops || isDue || frame.cut)) return;
    this.#frameSentAt = performance.now();
    this.#send({ type: "frame", ...frame, qpos: [...frame.qpos] });
  }

  /** @param {string} message */
  sendError(message) {
    this.#send({ type: "error", message });
  }

  /** @param {string} origin */
  #greet(origin) {
    this.#origin = origin;
    if (this.#state) this.#send({ type: "state", state: this.#state });
    if (this.#styles.length) this.#send({ type: "ready", styles: this.#styles });
  }

  /** @param {object} message */
  #send(message) {
    if (this.#origin) parent.postMessage(message, this.#origin);
  }

  /** @param {{type?: string, command?: Command, paused?: boolean, file?: Blob} & Partial<Push>} message */
  async #obey(message) {
    const { type, command, by = [0, 0], turn = 0, paused = true, file } = message ?? {};
    switch (type) {
      case "steer":
        if (command?.constructor !== Object) throw new Error("steer needs a command.");
        return this.#actions.steer(command);
      case "push":
        return this.#actions.push({ by, turn });
      case "reset":
        return this.#actions.reset();
      case "pause":
        return this.#actions.pause(Boolean(paused));
      case "wear":
        if (!(file instanceof Blob)) throw new Error("wear needs a Blob as its file.");
        await this.#actions.wear(file);
        return this.#send({ type: "worn" });
    }
  }
}
