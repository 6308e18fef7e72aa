/** The client's front: a session that is steered and played. index.d.ts documents its members. */

import { Api } from "./api.js";
import { Character } from "./character.js";
import { Connection } from "./connection.js";
import { Player } from "./player.js";
import { FPS, heading, rootPosition } from "./qpos.js";
import { sameCommand } from "./wire.js";

/** @import { Model } from "./api.js" */
/** @import { Listener, SessionProvider } from "./connection.js" */
/** @import { Action, Command, Frame, GroundVector, Push, Style } from "./index.js" */
/** @import { Robot as PublicRobot } from "./index.js" */

const PATIENCE = 5; // s
const NO_WEBSOCKET =
  "There is no WebSocket here. Use Node 22, or run `node --experimental-websocket`, or install " +
  "the package `ws` and pass its class: connect(url, { WebSocket }).";

/** @type {typeof import("./index.js").connect} */
export async function connect(url, options = {}) {
  const { session, patience = PATIENCE, onStatus, onError = warn, breathe, ...others } = options;
  if (!(options.WebSocket ?? globalThis.WebSocket)) throw new Error(NO_WEBSOCKET);
  const api = new Api(String(url), others);
  let credentials = session;
  const provider = {
    credentials: async () => (credentials ??= await api.createSession()),
    forget() {
      if (!robot.connection.buffer) settle(); // the session to continue is gone
      credentials = undefined;
    },
  };
  let settle = () => {};
  let isLate = false;
  /** @type {Robot} */
  const robot = new Robot(api, provider, {
    breathe,
    onError,
    beforeConnect: async () => void (isLate && settle()),
    onStatus(status) {
      if (["live", "key", "failed"].includes(status.state)) settle();
      onStatus?.(status);
    },
  });
  await new Promise((resolve) => {
    // Patience limits the retries. A first attempt that is slow is left to finish.
    const timer = setTimeout(
      () => ((isLate = true), robot.status.error && settle()),
      1000 * patience,
    );
    settle = () => (clearTimeout(timer), resolve(null));
    robot.connection.run();
  });
  if (robot.connection.buffer) return robot;
  const { error } = robot.status;
  await robot.close({ keepSession: Boolean(session) });
  throw error ?? api.unavailable();
}

/** @param {Error} error */
function warn({ message }) {
  console.warn(`motionserve: ${message}`);
}

/**
 * Call `connection.run()` once, and `tick` from when `connection.buffer` is set.
 * @implements {PublicRobot}
 */
export class Robot {
  /** @type {Model | null} */
  model = null;
  /** @type {Style[]} */
  styles = [];
  /** @type {Action[]} */
  actions = [];

  #api;
  #player;
  /** @type {Command | null} The last one given. If the server refuses it, it is not repeated. */
  #command = null;

  /**
   * @param {Api} api
   * @param {SessionProvider} session
   * @param {Listener & ConstructorParameters<typeof Player>[0]} listener With the player's options.
   */
  constructor(api, session, listener) {
    this.#api = api;
    this.#player = new Player(listener);
    this.connection = new Connection(api, session, {
      ...listener,
      onModel: (model, styles, actions) => {
        Object.assign(this, { model, styles, actions });
        listener.onModel?.(model, styles, actions);
      },
      onSession: (buffer) => {
        buffer.command = this.#command;
        listener.onSession?.(buffer);
      },
    });
  }

  get status() {
    return this.connection.status;
  }

  get credentials() {
    return this.connection.credentials;
  }

  /** @param {Command} command */
  steer(command) {
    if (command?.constructor !== Object) {
      throw new TypeError("steer takes a command, such as { move: [0, 1] }.");
    }
    if (sameCommand(command, this.#command)) return;
    this.#buffer.command = this.#command = structuredClone(command);
    this.connection.sendPending();
  }

  /** @param {GroundVector | Partial<Push>} by */
  push(by, turn = 0) {
    /** @type {Push} */
    const push = Array.isArray(by) ? { by, turn } : { by: [0, 0], turn, ...by };
    if (push.by.length !== 2 || ![...push.by, push.turn].every(Number.isFinite)) {
      throw new TypeError("push takes [x, z] in metres, and a turn in radians.");
    }
    this.#buffer.push(push);
    this.connection.sendPending();
  }

  reset() {
    this.#command = null;
    this.#buffer.reset();
    this.connection.sendPending();
  }

  /** Drops the command. With `stop`, a robot that would freeze in mid-stride comes to rest. */
  release({ stop = true } = {}) {
    const { buffer } = this.connection;
    this.#command = null;
    if (buffer) buffer.command = stop && buffer.chunk.replan_at !== null ? {} : null;
  }

  /** @returns {Frame} */
  tick(seconds = 1 / FPS) {
    if (!Number.isFinite(seconds))
      throw new TypeError("tick takes the seconds since its last call.");
    const buffer = this.#buffer;
    const cut = this.#player.advance(buffer, Math.max(seconds, 0));
    this.connection.sendPending();
    const { qpos, contacts } = this.#player;
    const atRest = buffer.atRest;
    return { qpos, position: rootPosition(qpos), heading: heading(qpos), contacts, atRest, cut };
  }

  /** @param {object} model */
  async wear(model) {
    const { skeleton } = this.model ?? (await this.#api.model());
    return Character.fit(model, skeleton.joints, (rig) => this.#api.fitRig(rig));
  }

  async close({ keepSession = false } = {}) {
    if (this.status.state === "closed") return;
    await this.connection.close();
    // A session that cannot be ended now expires by itself.
    if (this.credentials && !keepSession)
      await this.#api.endSession(this.credentials).catch(() => {});
  }

  get #buffer() {
    if (!this.connection.buffer) throw new Error("The robot is not connected yet.");
    return this.connection.buffer;
  }
}
