/** Joins the parts: keys steer, the connection fills a buffer, and the stage shows it. */

import { Api, ENGINE } from "./api.js";
import { Connection, now } from "./connection.js";
import { setText } from "./dom.js";
import { Hud } from "./hud.js";
import { Keyboard, keyedStyles } from "./keyboard.js";
import { Orbit } from "./orbit.js";
import { Player } from "./player.js";
import { FPS, ground } from "./qpos.js";
import { Stage } from "./stage.js";
import { Steering } from "./steering.js";
import { IDLE, sameCommand } from "./wire.js";

/** @import { Model, Style } from "./api.js" */
/** @import { StreamBuffer } from "./buffer.js" */
/** @import { Command } from "./wire.js" */

const HUD_INTERVAL = 0.2; // s; figures that change faster cannot be read

export class Viewer {
  paused = false;
  player = new Player();
  steering = new Steering();

  #api = new Api();
  #steppedAt = now();
  /** @type {Command | null} The last that the buffer was given, which the server may refuse. */
  #asked = null;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    /**
     * Input acts at once, and not at the next tick.
     * @template {unknown[]} Values
     * @param {(...values: Values) => void} action
     * @returns {(...values: Values) => void}
     */
    const prompt =
      (action) =>
      (...values) => {
        this.#play();
        action(...values);
        this.#step();
        this.#showHud();
      };
    const actions = {
      style: prompt((/** @type {string} */ name) => (this.steering.style = name)),
      pause: prompt(() => (this.paused = !this.paused)),
      reset: prompt(() => this.#reset()),
    };
    this.stage = Stage.open(canvas);
    this.orbit = new Orbit(canvas);
    this.keyboard = new Keyboard({
      ...actions,
      held: prompt(this.steering.hold.bind(this.steering)),
    });
    this.hud = new Hud({
      ...actions,
      retry: () => this.connection.retry(),
      key: (key) => {
        this.#api.useKey(key);
        this.connection.retry();
      },
    });
    this.connection = new Connection(this.#api, {
      described: (model, styles) => this.#describe(model, styles),
      opened: (buffer) => this.#open(buffer),
      noticed: (message) => this.hud.notice(message),
    });
  }

  start() {
    this.#api.takeKeyFromAddress();
    this.#showHud();
    const { stage } = this;
    if (!stage) return;
    addEventListener("hashchange", () => {
      this.#api.takeKeyFromAddress();
      this.connection.retry();
    });
    addEventListener("online", () => this.connection.retry());
    this.connection.run();

    // Playback has its own timer, so that a slow display does not make plans late.
    setInterval(() => this.#step(), 1000 / (2 * FPS));
    setInterval(() => this.#showHud(), 1000 * HUD_INTERVAL);
    stage.renderer.setAnimationLoop(() => {
      this.#play();
      stage.draw(this.orbit, this.player.qpos, this.connection.buffer?.command ?? null);
    });
  }

  get #running() {
    return !this.paused && !document.hidden;
  }

  /** Brings the robot and the camera up to the present. */
  #play() {
    const seconds = now() - this.#steppedAt;
    this.#steppedAt += seconds;
    const { buffer } = this.connection;
    const cut = buffer && this.player.advance(buffer, this.#running ? seconds : 0);
    const { qpos } = this.player;
    this.orbit.follow(qpos ? ground(qpos) : [0, 0], cut ? Infinity : seconds);
  }

  #step() {
    this.#play();
    const { buffer } = this.connection;
    if (!buffer || !this.#running) return;
    const command = this.steering.command(now(), this.orbit);
    if (command && !sameCommand(command, this.#asked)) buffer.command = this.#asked = command;
    this.connection.pump();
  }

  #reset() {
    this.paused = false;
    this.#asked = null;
    this.steering.restart();
    this.connection.buffer?.reset();
  }

  /**
   * @param {Model} model
   * @param {Style[]} styles
   */
  #describe(model, styles) {
    const offered = keyedStyles(styles);
    if (!offered.some(({ name }) => name === this.steering.style)) {
      this.steering.style = offered[0]?.name ?? IDLE;
    }
    this.keyboard.styles = offered;
    this.hud.offerStyles(offered);
    setText("model", `Unitree G1 · ${(ENGINE ?? model.engine) === "graph" ? "motion graph" : model.name}`);
    this.stage?.useSkeleton(model.skeleton.joints);
    this.#showHud();
  }

  /** @param {StreamBuffer} buffer */
  #open(buffer) {
    this.#asked = null;
    this.steering.restart();
    // A session that was left in mid-stride comes to rest, rather than freeze at its plan's end.
    if (buffer.chunk.replan_at !== null) buffer.command = { style: IDLE, move: [0, 0] };
    this.#showHud();
  }

  #showHud() {
    const { status, buffer } = this.connection;
    const { hud, paused } = this;
    hud.showControls({ style: this.steering.style, paused, down: this.keyboard.down }, buffer);
    if (!this.stage) hud.showState("no-webgl");
    else if (status.state !== "live")
      hud.showState(status.state, status.detail, (status.retryAt ?? 0) - now());
    else if (paused) hud.showState("paused");
    else if (buffer?.chunk.fallback && buffer.chunk.stored) hud.showState("fallback");
    else hud.showState(buffer?.chunk.stored ? "live" : "unstored");
  }
}
