/** Wires the parts together: input/ steers, client/ streams, scene/ draws and ui/ is the rest. */

import { Api } from "./client/api.js";
import { Connection, now } from "./client/connection.js";
import { Player } from "./client/player.js";
import { FPS, groundPosition } from "./client/qpos.js";
import { Room } from "./client/room.js";
import { IDLE, sameCommand } from "./client/wire.js";
import { Keyboard, assignStyleKeys } from "./input/keyboard.js";
import { Pointer } from "./input/pointer.js";
import { Steering } from "./input/steering.js";
import { Sticks } from "./input/sticks.js";
import { meshParts } from "./scene/body.js";
import { OrbitCamera } from "./scene/camera.js";
import { Crowd } from "./scene/crowd.js";
import { View } from "./scene/view.js";
import { ENGINE, ROOM, takeKeyFromAddress } from "./ui/address.js";
import { ClipPanel } from "./ui/clips.js";
import { byId, setText } from "./ui/dom.js";
import { Hud } from "./ui/hud.js";
import { showNameTags } from "./ui/name_tags.js";
import { showNotice } from "./ui/notice.js";
import { sharedStorage, tabStorage } from "./ui/storage.js";
import { TabSession } from "./ui/tab_session.js";
import { TakePanel } from "./ui/takes.js";
import { Toolbar } from "./ui/tools.js";

/** @import { Model, Style } from "./client/api.js" */
/** @import { StreamBuffer } from "./client/buffer.js" */
/** @import { Chunk, Command, Goal } from "./client/wire.js" */

const HUD_INTERVAL = 0.2; // s; figures that change faster cannot be read
const CROWD_CAMERA_DISTANCE = 9; // m

/** The page's state, and the actions that keys, sticks and buttons share. */
export class Viewer {
  paused = false;
  debugging = false;
  player = new Player((buffer) => this.takes.recorder?.tick(buffer));
  steering = new Steering();
  orbit = new OrbitCamera();
  /** @type {Crowd | null} */
  crowd = null;

  #api = new Api(document.baseURI, { key: tabStorage.get("key") ?? "", engine: ENGINE });
  #advancedAt = now();
  /** @type {Command | null} The last command given to the buffer. A refused one is not repeated. */
  #lastCommand = null;
  /** @type {Model | null} */
  #model = null;
  /** @type {Style[]} */
  #serverStyles = [];
  /** @type {string[]} */
  #clipNames = [];
  #wantsCrowd = false;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const { orbit, steering } = this;
    const actions = this.#withImmediateUpdate({
      setSticks: steering.setSticks.bind(steering),
      setStyle: (/** @type {string} */ name) => (steering.style = name),
      cycleStyle: this.#cycleStyle.bind(this),
      setSpeed: (/** @type {number | null} */ speed) => (steering.speed = speed),
      setGoal: this.#setGoal.bind(this),
      togglePause: () => (this.paused = !this.paused),
      reset: () => this.#reset(),
      rotateCamera: (/** @type {number} */ right) => orbit.rotate(right, 0),
      zoomCamera: orbit.zoom.bind(orbit),
      toggleDraw: () => this.pointer && (this.pointer.drawMode = !this.pointer.drawMode),
      toggleRecord: () => this.#toggleRecord(),
      toggleCrowd: () => this.#toggleCrowd().catch(({ message }) => showNotice(message)),
      toggleDebug: () => (this.debugging = !this.debugging),
      rename: this.#rename.bind(this),
      retry: () => this.connection.retry(),
      setApiKey: this.#setApiKey.bind(this),
    });
    this.view = View.create(canvas);
    this.pointer = this.view && new Pointer(canvas, this.view.camera, orbit, actions);
    this.sticks = new Sticks(actions);
    const toolbar = (this.toolbar = new Toolbar(actions));
    this.keyboard = new Keyboard({ ...actions, pressToolKey: toolbar.pressKey.bind(toolbar) });
    this.hud = new Hud(actions);
    this.connection = new Connection(this.#api, new TabSession(this.#api), {
      beforeConnect: untilVisible,
      onModel: (model, styles) => this.#onModel(model, styles),
      onSession: (buffer) => this.#onSession(buffer),
      onChunk: (chunk, first) => this.#onChunk(chunk, first),
      onRoomError: (error) => this.room.refused(error),
      onNotice: showNotice,
    });
    const name = sharedStorage.get("name") || `Visitor ${Math.floor(100 + 900 * Math.random())}`;
    this.room = new Room(this.#api, this.connection, { room: ROOM, name });
    this.takes = new TakePanel(this.#api, {
      onOpen: () => this.#stopRobot(),
      onScrub: () => (this.paused = true),
      onClose: () => (this.paused = false),
      usesGraph: () => this.#usesGraph,
    });
    this.clips = new ClipPanel(this.#api, {
      session: () => this.connection.credentials,
      isServerStyle: (name) => this.#serverStyles.some((style) => style.name === name),
      onAdded: (name) => this.#listStyles([...new Set([...this.#clipNames, name])]),
      setGoal: actions.setGoal,
    });
  }

  /** Connects, and starts playback and drawing. Without WebGL it only says so. */
  start() {
    this.#setApiKey(takeKeyFromAddress() ?? this.#api.key);
    this.#updateHud();
    if (!this.view) return;
    addEventListener("hashchange", () => this.#setApiKey(takeKeyFromAddress() ?? this.#api.key));
    addEventListener("pagehide", () => {
      const { buffer } = this.connection;
      if (buffer) tabStorage.set("played", buffer.position);
    });
    addEventListener("online", () => this.connection.retry());
    this.connection.run();

    // Playback has its own timer, so that a slow display does not make plans late.
    setInterval(() => (this.sticks.poll(now()), this.#step()), 1000 / (2 * FPS));
    setInterval(() => this.#updateHud(), 1000 * HUD_INTERVAL);
    this.view.renderer.setAnimationLoop(() => this.draw());
  }

  /** Draws one frame. */
  draw() {
    if (!this.view) return;
    this.#advance();
    const live = this.takes.take ? null : this.connection.buffer;
    const command = live?.command ?? null;
    const unfinished = live && (live.buffered > 0 || live.inFlight) ? command : null;
    const { visitors } = this.room;
    this.view.draw(this.orbit, {
      qpos: this.takes.qpos ?? this.player.qpos,
      command,
      path: this.pointer?.path ?? unfinished?.path ?? (unfinished?.go_to ? [unfinished.go_to] : []),
      visitors: visitors.map(({ qpos }) => qpos),
      crowd: this.crowd?.poses ?? [],
      debugBuffer: this.debugging ? live : null,
    });
    showNameTags(visitors, this.view);
  }

  /**
   * Wraps each action so that it takes effect at once, and not at the next tick.
   * @template {Record<string, (...values: never[]) => unknown>} Actions
   * @param {Actions} actions
   * @returns {Actions}
   */
  #withImmediateUpdate(actions) {
    const wrapped = Object.entries(actions).map(([name, action]) => [
      name,
      (/** @type {never[]} */ ...values) => {
        this.#advance();
        action(...values);
        this.#step();
        this.#updateHud();
      },
    ]);
    return Object.fromEntries(wrapped);
  }

  get #running() {
    return !this.paused && !document.hidden;
  }

  get #usesGraph() {
    return (ENGINE ?? this.#model?.engine) === "graph";
  }

  /** Brings the robots and the camera up to the present. */
  #advance() {
    const seconds = now() - this.#advancedAt;
    this.#advancedAt += seconds;
    const { buffer } = this.connection;
    const played = this.#running ? seconds : 0;
    const cut = buffer && this.player.advance(buffer, played);
    this.takes.advance(played);
    this.crowd?.advance(played);
    this.room.advance(seconds);
    const qpos = this.takes.qpos ?? this.player.qpos;
    this.orbit.follow(qpos ? groundPosition(qpos) : [0, 0], cut ? Infinity : seconds);
  }

  /** Advances playback, and requests a plan if the command has changed or one is due. */
  #step() {
    this.#advance();
    const { buffer } = this.connection;
    if (!buffer || !this.#running) return;
    const command = this.takes.take ? null : this.steering.command(now(), this.orbit);
    if (command && !sameCommand(command, this.#lastCommand)) {
      buffer.command = this.#lastCommand = command;
    }
    this.connection.sendPending();
  }

  /** @param {string} key */
  #setApiKey(key) {
    this.#api.key = key.trim();
    tabStorage.set("key", this.#api.key);
    this.connection.retry();
  }

  /** @param {string} name */
  #rename(name) {
    this.room.rename(name);
    sharedStorage.set("name", this.room.name);
  }

  /** @param {Goal} goal */
  #setGoal(goal) {
    if (this.takes.take) return;
    if (this.pointer) this.pointer.drawMode = false;
    this.paused = false;
    this.steering.setGoal(goal);
  }

  /** Brings a moving robot to rest. It would otherwise freeze mid-stride at the end of its plan. */
  #stopRobot() {
    const { buffer } = this.connection;
    this.#lastCommand = null;
    this.steering.clear();
    if (buffer && buffer.chunk.replan_at !== null) buffer.command = { style: IDLE, move: [0, 0] };
  }

  #reset() {
    if (this.takes.take) return;
    this.paused = false;
    this.#lastCommand = null;
    this.steering.clear();
    this.connection.buffer?.reset();
  }

  #toggleRecord() {
    const { buffer } = this.connection;
    if (this.takes.recorder || !buffer) return this.takes.stopRecording();
    if (this.takes.take) return showNotice("Close this take before you record another.");
    this.takes.startRecording(buffer.chunk.take);
    this.#reset();
  }

  async #toggleCrowd() {
    this.#wantsCrowd = !this.#wantsCrowd;
    this.crowd = null;
    if (!this.#wantsCrowd) return;
    const loops = await this.#api.crowd().catch((error) => {
      this.#wantsCrowd = false;
      throw error;
    });
    if (!this.#wantsCrowd) return;
    this.crowd = new Crowd(loops, [this.orbit.centre.x, this.orbit.centre.z]);
    this.orbit.distance = Math.max(this.orbit.distance, CROWD_CAMERA_DISTANCE);
  }

  /** @param {number} step */
  #cycleStyle(step) {
    const { styles } = this.keyboard;
    const index = styles.findIndex(({ name }) => name === this.steering.style);
    this.steering.style = styles.at((index + step) % styles.length)?.name ?? this.steering.style;
  }

  /**
   * @param {Model} model
   * @param {Style[]} styles
   */
  #onModel(model, styles) {
    this.view?.setSkeleton(model.skeleton.joints);
    if (model.meshes && !this.#model?.meshes) {
      this.#api
        .meshes()
        .then((meshes) => this.view?.setBody(meshParts(meshes)))
        .catch(() => showNotice("The robot's meshes did not load."));
    }
    this.#model = model;
    this.#serverStyles = styles;
    setText("model", `Unitree G1 · ${this.#usesGraph ? "motion graph" : model.name}`);
    byId("open").hidden = this.#usesGraph;
    this.toolbar.setTopSpeed(model.top_speed?.forward);
    this.clips.setLimits(model.limits);
    this.#listStyles(this.#clipNames);
  }

  /**
   * Offers the server's styles and the session's clips on the keys and the buttons.
   * @param {string[]} clipNames
   */
  #listStyles(clipNames) {
    this.#clipNames = clipNames;
    const clips = clipNames.map((name) => ({ name, key: "", description: "Your clip" }));
    const styles = assignStyleKeys([...this.#serverStyles, ...clips]);
    if (!styles.some(({ name }) => name === this.steering.style)) {
      this.steering.style = styles[0]?.name ?? IDLE;
    }
    this.keyboard.styles = styles;
    this.hud.setStyles(styles);
    this.clips.setActions(clipNames);
    this.#updateHud();
  }

  /** @param {StreamBuffer} buffer */
  #onSession(buffer) {
    buffer.resume(tabStorage.get("played"));
    tabStorage.remove("played");
    this.takes.stopRecording();
    this.#stopRobot();
    this.#listStyles(buffer.chunk.clips);
  }

  /**
   * @param {Chunk} chunk
   * @param {boolean} first
   */
  #onChunk(chunk, first) {
    if (first && this.#model?.rooms) this.room.join();
    this.takes.receive(chunk);
    const endsGoal = chunk.lasts === null && sameCommand(chunk.command, this.#lastCommand);
    if (endsGoal) this.steering.clear();
  }

  #updateHud() {
    const { status, buffer } = this.connection;
    const { hud, paused, debugging } = this;
    hud.showControls({ style: this.steering.style, paused, down: this.keyboard.down }, buffer);
    const draw = this.pointer?.drawMode ?? false;
    this.toolbar.update({ draw, crowd: this.#wantsCrowd, debug: debugging }, this.room, buffer);
    this.takes.update();
    if (!this.view) hud.showState("no-webgl");
    else if (status.state !== "live")
      hud.showState(status.state, status.detail, (status.retryAt ?? 0) - now());
    else if (this.takes.take) hud.showState("replay");
    else if (paused) hud.showState("paused");
    else if (buffer?.chunk.fallback && buffer.chunk.stored) hud.showState("fallback");
    else hud.showState(buffer?.chunk.stored ? "live" : "unstored");
  }
}

/** A hidden tab does not connect, so that it takes no place on the server. */
async function untilVisible() {
  while (document.hidden) {
    await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
  }
}
