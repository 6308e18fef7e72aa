/** Joins the parts: the controls steer, the connection fills a buffer, and the stage shows it. */

import { Api, ENGINE } from "./api.js";
import { meshParts } from "./body.js";
import { Clips } from "./clips.js";
import { Connection, now } from "./connection.js";
import { Crowd } from "./crowd.js";
import { byId, setText } from "./dom.js";
import { Hud } from "./hud.js";
import { Keyboard, keyedStyles } from "./keyboard.js";
import { Orbit } from "./orbit.js";
import { Player } from "./player.js";
import { Pointer } from "./pointer.js";
import { FPS, ground } from "./qpos.js";
import { Room } from "./room.js";
import { Stage } from "./stage.js";
import { Steering } from "./steering.js";
import { Sticks } from "./sticks.js";
import { thisTab } from "./storage.js";
import { Takes } from "./takes.js";
import { Tools } from "./tools.js";
import { IDLE, sameCommand } from "./wire.js";

/** @import { Model, Style } from "./api.js" */
/** @import { StreamBuffer } from "./buffer.js" */
/** @import { Chunk, Command, Errand } from "./wire.js" */

const HUD_INTERVAL = 0.2; // s; figures that change faster cannot be read

export class Viewer {
  paused = false;
  debugging = false;
  player = new Player((buffer) => this.takes.recorder?.tick(buffer));
  steering = new Steering();
  orbit = new Orbit();
  /** @type {Crowd | null} */
  crowd = null;

  #api = new Api();
  #steppedAt = now();
  /** @type {Command | null} The last that the buffer was given, which the server may refuse. */
  #asked = null;
  /** @type {Model | null} */
  #model = null;
  /** @type {Style[]} The server's. */
  #styles = [];
  /** @type {string[]} The session's own. */
  #clips = [];
  #wantsCrowd = false;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const { orbit, steering } = this;
    const noticed = (/** @type {string} */ message) => this.hud.notice(message);
    const actions = this.#prompt({
      held: steering.hold.bind(steering),
      style: (/** @type {string} */ name) => (steering.style = name),
      nextStyle: (/** @type {number} */ step) => this.#nextStyle(step),
      pause: () => (this.paused = !this.paused),
      reset: () => this.#reset(),
      swing: (/** @type {number} */ right) => orbit.swing(right, 0),
      clicked: (/** @type {Errand["go_to"]} */ go_to) => this.#send({ go_to }),
      drawn: (/** @type {Errand["path"]} */ path) => this.#send({ path }),
      // With another seed, the same action is a new command.
      act: (/** @type {string} */ action) => this.#send({ action, seed: Date.now() % 2 ** 31 }),
      draw: () => this.pointer && (this.pointer.draws = !this.pointer.draws),
      record: () => this.#record(),
      crowd: () => this.#toggleCrowd().catch(({ message }) => noticed(message)),
      debug: () => (this.debugging = !this.debugging),
      speed: (/** @type {number} */ speed) => (steering.speed = speed),
      rename: (/** @type {string} */ name) => this.room.rename(name),
    });
    this.stage = Stage.open(canvas);
    this.pointer = this.stage && new Pointer(canvas, this.stage.camera, orbit, actions);
    this.sticks = new Sticks(actions);
    this.tools = new Tools({ ...actions, zoom: (factor) => orbit.zoom(factor) });
    this.keyboard = new Keyboard({ ...actions, other: this.tools.press.bind(this.tools) });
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
      received: (chunk, first) => this.#receive(chunk, first),
      shutOut: (error) => this.room.refused(error),
      noticed,
    });
    this.room = new Room(this.#api, this.connection);
    this.takes = new Takes(this.#api, {
      reviewing: () => this.#halt(),
      scrubbed: () => (this.paused = true),
      closed: () => (this.paused = false),
      engine: () => ENGINE ?? this.#model?.engine,
      noticed,
    });
    this.clips = new Clips(this.#api, {
      session: () => this.connection.credentials,
      isTaken: (name) => this.#styles.some((style) => style.name === name),
      added: (name) => this.#offer([...new Set([...this.#clips, name])]),
      act: actions.act,
      noticed,
    });
  }

  start() {
    this.#api.takeKeyFromAddress();
    this.#showHud();
    if (!this.stage) return;
    addEventListener("hashchange", () => {
      this.#api.takeKeyFromAddress();
      this.connection.retry();
    });
    addEventListener("pagehide", () => {
      const { buffer } = this.connection;
      if (buffer) thisTab.set("played", buffer.bookmark);
    });
    addEventListener("online", () => this.connection.retry());
    this.connection.run();

    // Playback has its own timer, so that a slow display does not make plans late.
    setInterval(() => (this.sticks.poll(now()), this.#step()), 1000 / (2 * FPS));
    setInterval(() => this.#showHud(), 1000 * HUD_INTERVAL);
    this.stage.renderer.setAnimationLoop(() => this.draw());
  }

  draw() {
    this.#play();
    const { buffer } = this.connection;
    const live = this.takes.take ? null : buffer;
    const command = live?.command ?? null;
    const underWay = live && (live.buffered > 0 || live.inFlight) ? command : null;
    this.stage?.draw(this.orbit, {
      qpos: this.takes.qpos ?? this.player.qpos,
      command,
      course: this.pointer?.sketch ?? underWay?.path ?? (underWay?.go_to ? [underWay.go_to] : []),
      visitors: this.room.visitors,
      crowd: this.crowd?.poses ?? [],
      debugged: this.debugging ? live : null,
    });
  }

  /**
   * The same actions, made to act at once and not at the next tick.
   * @template {Record<string, (...values: any[]) => unknown>} Actions
   * @param {Actions} actions
   * @returns {Actions}
   */
  #prompt(actions) {
    const prompted = Object.entries(actions).map(([name, action]) => [
      name,
      (/** @type {unknown[]} */ ...values) => {
        this.#play();
        action(...values);
        this.#step();
        this.#showHud();
      },
    ]);
    return Object.fromEntries(prompted);
  }

  get #running() {
    return !this.paused && !document.hidden;
  }

  /** Brings the robots and the camera up to the present. */
  #play() {
    const seconds = now() - this.#steppedAt;
    this.#steppedAt += seconds;
    const { buffer } = this.connection;
    const played = this.#running ? seconds : 0;
    const cut = buffer && this.player.advance(buffer, played);
    this.takes.advance(played);
    this.crowd?.advance(played);
    this.room.advance(seconds);
    const qpos = this.takes.qpos ?? this.player.qpos;
    this.orbit.follow(qpos ? ground(qpos) : [0, 0], cut ? Infinity : seconds);
  }

  #step() {
    this.#play();
    const { buffer } = this.connection;
    if (!buffer || !this.#running) return;
    const command = this.takes.take ? null : this.steering.command(now(), this.orbit);
    if (command && !sameCommand(command, this.#asked)) buffer.command = this.#asked = command;
    this.connection.pump();
  }

  /** @param {Errand} errand */
  #send(errand) {
    if (this.takes.take) return;
    if (this.pointer) this.pointer.draws = false;
    this.paused = false;
    this.steering.send(errand);
  }

  /** Brings a robot that is under way to rest, rather than let it freeze at its plan's end. */
  #halt() {
    const { buffer } = this.connection;
    this.#asked = null;
    this.steering.restart();
    if (buffer && buffer.chunk.replan_at !== null) buffer.command = { style: IDLE, move: [0, 0] };
  }

  #reset() {
    if (this.takes.take) return;
    this.paused = false;
    this.#asked = null;
    this.steering.restart();
    this.connection.buffer?.reset();
  }

  #record() {
    const { buffer } = this.connection;
    if (this.takes.recorder || !buffer) return this.takes.stop();
    if (this.takes.take) return this.hud.notice("Press Done first; this take is then gone.");
    this.takes.start(buffer.chunk.take);
    this.#reset();
  }

  async #toggleCrowd() {
    [this.#wantsCrowd, this.crowd] = [!this.#wantsCrowd, null];
    if (!this.#wantsCrowd) return;
    const walks = await this.#api.crowd().catch((error) => {
      this.#wantsCrowd = false;
      throw error;
    });
    if (!this.#wantsCrowd) return;
    this.crowd = new Crowd(walks, [this.orbit.centre.x, this.orbit.centre.z]);
    this.orbit.distance = Math.max(this.orbit.distance, 9);
  }

  /** @param {number} step */
  #nextStyle(step) {
    const { styles } = this.keyboard;
    const index = styles.findIndex(({ name }) => name === this.steering.style);
    this.steering.style = styles.at((index + step) % styles.length)?.name ?? this.steering.style;
  }

  /**
   * @param {Model} model
   * @param {Style[]} styles
   */
  #describe(model, styles) {
    const engine = ENGINE ?? model.engine;
    setText("model", `Unitree G1 · ${engine === "graph" ? "motion graph" : model.name}`);
    byId("open").hidden = engine === "graph";
    this.stage?.useSkeleton(model.skeleton.joints);
    if (model.meshes && !this.#model?.meshes) {
      const dress = async () => this.stage?.useBody(meshParts(await this.#api.meshes()));
      dress().catch(() => this.hud.notice("The robot's meshes did not load."));
    }
    [this.#model, this.#styles] = [model, styles];
    this.clips.limit(model.limits);
    this.#offer(this.#clips);
  }

  /** @param {string[]} clips */
  #offer(clips) {
    this.#clips = clips;
    const own = clips.map((name) => ({ name, speed: 0, key: "", description: "Your clip" }));
    const offered = keyedStyles([...this.#styles, ...own]);
    if (!offered.some(({ name }) => name === this.steering.style)) {
      this.steering.style = offered[0]?.name ?? IDLE;
    }
    this.keyboard.styles = offered;
    this.hud.offerStyles(offered);
    this.clips.offerActions(clips);
    this.#showHud();
  }

  /** @param {StreamBuffer} buffer */
  #open(buffer) {
    const { chunk } = buffer;
    buffer.resume(thisTab.get("played"));
    thisTab.remove("played");
    this.takes.stop();
    this.#halt();
    if (chunk.clips.length || this.#clips.length) this.#offer(chunk.clips);
    this.#showHud();
  }

  /**
   * @param {Chunk} chunk
   * @param {boolean} first Of its connection.
   */
  #receive(chunk, first) {
    if (first && this.#model?.rooms) this.room.join();
    this.takes.receive(chunk);
    if (chunk.lasts === null && sameCommand(chunk.command, this.#asked)) this.steering.restart();
  }

  #showHud() {
    const { status, buffer } = this.connection;
    const { hud, paused, debugging } = this;
    hud.showControls({ style: this.steering.style, paused, down: this.keyboard.down }, buffer);
    const draw = this.pointer?.draws ?? false;
    this.tools.show({ draw, crowd: this.#wantsCrowd, debug: debugging }, this.room, buffer);
    this.takes.show();
    if (!this.stage) hud.showState("no-webgl");
    else if (status.state !== "live")
      hud.showState(status.state, status.detail, (status.retryAt ?? 0) - now());
    else if (this.takes.take) hud.showState("replay");
    else if (paused) hud.showState("paused");
    else if (buffer?.chunk.fallback && buffer.chunk.stored) hud.showState("fallback");
    else hud.showState(buffer?.chunk.stored ? "live" : "unstored");
  }
}
