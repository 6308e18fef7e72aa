/** Wires the parts together: input/ steers, client/ streams, scene/ draws and ui/ is the rest. */

import { Api } from "./client/api.js";
import { now } from "./client/connection.js";
import { FPS, groundPosition } from "./client/qpos.js";
import { Robot } from "./client/robot.js";
import { Room } from "./client/room.js";
import { Keyboard } from "./input/keyboard.js";
import { Pointer } from "./input/pointer.js";
import { Steering } from "./input/steering.js";
import { Sticks } from "./input/sticks.js";
import { handleTaps } from "./input/taps.js";
import { meshParts } from "./scene/body.js";
import { OrbitCamera } from "./scene/camera.js";
import { PlanTrail } from "./scene/overlays.js";
import { View } from "./scene/view.js";
import { EMBEDDED, ENGINE, ROOM, takeKeyFromAddress } from "./ui/address.js";
import { wear } from "./ui/character.js";
import { CrowdTool } from "./ui/crowd.js";
import { byId, setText } from "./ui/dom.js";
import { HostPage } from "./ui/embed.js";
import { Files } from "./ui/files.js";
import { Hud } from "./ui/hud.js";
import { Library } from "./ui/library.js";
import { showNameTags } from "./ui/name_tags.js";
import { reportFailure, showNotice } from "./ui/notice.js";
import { keepThroughReload, resumeSession } from "./ui/reload.js";
import { sharedStorage, tabStorage, visitorName } from "./ui/storage.js";
import { TabSession } from "./ui/tab_session.js";
import { TakePanel } from "./ui/takes.js";
import { Toolbar } from "./ui/tools.js";

/** @import { Model } from "./client/api.js" */
/** @import { StreamBuffer } from "./client/buffer.js" */
/** @import { Action, Command, Frame, Style } from "./client/index.js" */
/** @import { Chunk } from "./client/wire.js" */
/** @import { Blend } from "./input/steering.js" */
/** @import { Lists } from "./ui/library.js" */

const HUD_INTERVAL = 0.2; // s; figures that change faster cannot be read
const MAX_CATCH_UP = 0.5; // s; the rest of a longer stall is not made up
const SEAT_RANGE = 6; // m within which the action `sit` looks for a seat

/** The page's state, and the actions that keys, sticks and buttons share. */
export class Viewer {
  paused = false;
  debugging = false;
  steering = new Steering();
  orbit = new OrbitCamera();
  /** @type {Frame | null} The live robot. */
  frame = null;

  #api = new Api(new URL(".", document.baseURI).href, {
    key: tabStorage.get("key") ?? "",
    engine: ENGINE,
  });
  #trail = new PlanTrail();
  #advancedAt = now();
  #wasRunning = true;
  #hasMeshes = false;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const { orbit, steering } = this;
    const breathe = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    const session = () => this.robot.credentials;
    const actions = this.#withImmediateUpdate({
      setSticks: steering.setSticks.bind(steering),
      setStyle: (/** @type {string} */ name) => (steering.style = name),
      setBlend: (/** @type {Blend} */ blend) => (steering.blend = blend),
      cycleStyle: (/** @type {number} */ steps) =>
        (steering.style = this.library.neighbour(steering.style, steps)),
      setSpeed: (/** @type {number | null} */ speed) => (steering.speed = speed),
      setGoal: this.#setGoal.bind(this),
      playAction: this.#playAction.bind(this),
      togglePause: () => (this.paused = !this.paused),
      reset: () => this.#reset(),
      rotateCamera: (/** @type {number} */ right) => orbit.rotate(right, 0),
      zoomCamera: orbit.zoom.bind(orbit),
      toggleDraw: () => this.pointer && (this.pointer.drawMode = !this.pointer.drawMode),
      toggleRecord: () => this.#toggleRecord(),
      toggleCrowd: () => reportFailure(this.crowd.toggle()),
      toggleDebug: () => (this.debugging = !this.debugging),
      removeClip: (/** @type {string} */ name) => reportFailure(this.#removeClip(name)),
      takeOff: () => wear(this, null),
      rename: this.#rename.bind(this),
      retry: () => this.robot.connection.retry(),
      setApiKey: this.#setApiKey.bind(this),
    });
    this.view = View.create(canvas);
    this.pointer = this.view && new Pointer(canvas, this.view, orbit, actions);
    this.sticks = new Sticks(actions);
    const toolbar = (this.toolbar = new Toolbar(actions));
    this.keyboard = new Keyboard({ ...actions, pressToolKey: toolbar.pressKey.bind(toolbar) });
    this.hud = new Hud(actions);
    this.library = new Library(actions);
    this.crowd = new CrowdTool(this.#api, orbit, this.view?.props);
    /** @type {Robot} */
    this.robot = new Robot(this.#api, new TabSession(this.#api), {
      breathe,
      beforeConnect: untilVisible,
      beforeFrame: (buffer) => this.takes.recorder?.tick(buffer),
      onModel: (...offered) => this.#onModel(...offered),
      onSession: (buffer) => this.#onSession(buffer),
      onChunk: (chunk, first) => this.#onChunk(chunk, first),
      onRoomError: (error) => this.room.refused(error),
      onError: ({ message }) => this.#onError(message),
    });
    const name = visitorName();
    this.room = new Room(this.#api, this.robot.connection, { room: ROOM, name, breathe });
    this.takes = new TakePanel(this.#api, {
      onOpen: () => (steering.clear(), this.robot.release()),
      onScrub: () => (this.paused = true),
      onClose: () => (this.paused = false),
      usesGraph: () => this.#usesGraph,
      session,
    });
    this.files = new Files(this.#api, {
      session,
      onClip: (name) => this.#list({ clips: [...new Set([...this.library.clips, name])] }),
      wear: (file) => wear(this, file),
    });
    this.host = new HostPage({
      steer: (command) => steering.setCommand(command),
      push: (push) => this.robot.push(push),
      reset: actions.reset,
      pause: (paused) => (this.paused = paused),
      wear: (file) => wear(this, file),
    });
  }

  /** Connects, and starts playback and drawing. Without WebGL it only says so. */
  start() {
    this.#setApiKey(takeKeyFromAddress() ?? this.#api.key);
    this.#updateHud();
    if (!this.view) return;
    handleTaps();
    if (!EMBEDDED) keepThroughReload(this);
    addEventListener("hashchange", () => this.#setApiKey(takeKeyFromAddress() ?? this.#api.key));
    addEventListener("online", () => this.robot.connection.retry());
    addEventListener("visibilitychange", () => this.#step());
    this.robot.connection.run();

    // Playback has its own timer, so that a slow display does not make plans late.
    setInterval(() => (this.sticks.poll(now()), this.#step()), 1000 / (2 * FPS));
    setInterval(() => this.#updateHud(), 1000 * HUD_INTERVAL);
    this.view.renderer.setAnimationLoop(() => this.draw());
  }

  /** Draws one frame. */
  draw() {
    if (!this.view) return;
    this.#step();
    const live = this.takes.take ? null : this.robot.connection.buffer;
    const command = live && (live.command ?? live.chunk.command);
    const goal = this.frame?.atRest ? null : command;
    const others = [...this.takes.companions, ...this.room.visitors];
    this.view.draw(this.orbit, {
      qpos: this.takes.qpos ?? this.frame?.qpos ?? null,
      command,
      path:
        this.pointer?.path ?? goal?.path ?? (goal?.go_to ? [[goal.go_to[0], goal.go_to[1]]] : []),
      visitors: others.map(({ qpos }) => qpos),
      crowd: this.crowd.crowd?.poses ?? [],
      plan: this.#debugPlan,
    });
    showNameTags(others, this.view);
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
        action(...values);
        this.#step();
        this.#updateHud();
      },
    ]);
    return Object.fromEntries(wrapped);
  }

  get #usesGraph() {
    return (ENGINE ?? this.robot.model?.engine) === "graph";
  }

  get #debugPlan() {
    const { buffer } = this.robot.connection;
    return this.debugging ? (this.takes.plan ?? (buffer && this.#trail.follow(buffer))) : null;
  }

  /** Steers the robot, and brings it, the others and the camera up to the present. */
  #step() {
    const seconds = now() - this.#advancedAt;
    const running = !this.paused && !document.hidden;
    const played = running && this.#wasRunning ? Math.min(seconds, MAX_CATCH_UP) : 0;
    this.#wasRunning = running;
    this.#advancedAt += seconds;
    this.takes.advance(played);
    this.crowd.crowd?.advance(played);
    this.room.advance(seconds);
    this.view?.props.seenFrom(this.room.origin);
    if (this.robot.connection.buffer) {
      this.steering.dropFinishedAction(this.robot.connection.buffer);
      const command = running && !this.takes.take && this.steering.command(now(), this.orbit);
      if (command) this.robot.steer(command);
      this.frame = this.robot.tick(played);
      this.room.setPaused(running ? null : this.frame.qpos);
      if (running) this.host.sendFrame(this.frame);
    }
    const centre = this.takes.centre ?? (this.frame ? groundPosition(this.frame.qpos) : [0, 0]);
    this.orbit.follow(centre, this.frame?.cut ? Infinity : seconds);
  }

  /** @param {string} key */
  #setApiKey(key) {
    this.#api.key = key.trim();
    tabStorage.set("key", this.#api.key);
    this.robot.connection.retry();
  }

  /** @param {string} name */
  #rename(name) {
    this.room.rename(name);
    sharedStorage.set("name", this.room.name);
  }

  /** @param {Command} goal */
  #setGoal(goal) {
    if (this.takes.take) return;
    if (this.pointer) this.pointer.drawMode = false;
    this.paused = false;
    this.steering.setGoal(goal);
  }

  /** @param {string} name */
  #playAction(name) {
    if (this.takes.take || !this.frame) return;
    const place = groundPosition(this.frame.qpos);
    const seat = name === "sit" && this.view?.props.nearestSeat(place, SEAT_RANGE);
    this.paused = false;
    if (seat) this.steering.setGoal(seat);
    else this.steering.play(name);
  }

  #reset() {
    if (this.takes.take || !this.frame) return;
    this.paused = false;
    this.steering.clear();
    this.robot.reset();
  }

  #toggleRecord() {
    const { buffer } = this.robot.connection;
    if (this.takes.recorder || !buffer) return this.takes.stopRecording();
    if (this.takes.take) return showNotice("Close this take before you record another.");
    this.takes.startRecording(buffer.chunk.take);
    this.#reset();
  }

  /** @param {string} name */
  async #removeClip(name) {
    const { robot, takes, steering, library } = this;
    if (takes.snapshot()?.clips.includes(name)) throw new Error("The take needs this clip.");
    if (steering.action?.action === name) this.#setGoal({ style: "idle" });
    const { clips } = library;
    this.#list({ clips: clips.filter((each) => each !== name) });
    try {
      if (robot.credentials) await this.#api.removeClip(robot.credentials, name);
    } catch (error) {
      this.#list({ clips });
      throw error;
    }
  }

  /** @param {Lists} changed */
  #list(changed) {
    this.library.list(changed);
    this.keyboard.styles = this.library.styles;
    this.keyboard.builtIn = this.library.builtIn;
    // Until there is a session, a style may be one of its clips.
    if (this.robot.connection.buffer) this.steering.keepTo(this.library.styles);
    this.#updateHud();
  }

  /**
   * @param {Model} model
   * @param {Style[]} styles
   * @param {Action[]} builtIn
   */
  #onModel(model, styles, builtIn) {
    this.view?.props.furnish(model.props);
    this.view?.setSkeleton(model.skeleton.joints);
    if (model.meshes && !this.#hasMeshes) {
      const loading = this.#api.meshes().then((meshes) => this.view?.setBody(meshParts(meshes)));
      reportFailure(loading, "The robot's meshes did not load");
    }
    this.#hasMeshes = model.meshes;
    setText("model", `Unitree G1 · ${this.#usesGraph ? "motion graph" : model.name}`);
    byId("blending").hidden = this.#usesGraph;
    byId("simulate").hidden = !model.simulation;
    this.toolbar.setTopSpeed(model.top_speed?.forward);
    this.files.setLimits(model.limits);
    this.#list({ styles, builtIn });
  }

  /** @param {string} message A refused goal or action is given up, and the robot comes to rest. */
  #onError(message) {
    showNotice(message);
    this.host.sendError(message);
    if (!this.steering.goal && !this.steering.action) return;
    this.steering.clear();
    this.robot.release();
  }

  /** @param {StreamBuffer} buffer */
  #onSession(buffer) {
    this.takes.stopRecording();
    this.steering.clear();
    resumeSession(this, buffer);
    this.robot.release({ stop: !this.steering.goal });
    this.#list({ clips: buffer.chunk.clips });
    this.host.sendReady(this.robot.styles);
  }

  /**
   * @param {Chunk} chunk
   * @param {boolean} first
   */
  #onChunk(chunk, first) {
    if (first && ROOM && this.robot.model?.rooms) this.room.join();
    this.takes.receive(chunk);
    const { buffer } = this.robot.connection;
    if (chunk.lasts === null && buffer?.command && buffer.isPlanned) this.steering.clear();
  }

  #updateHud() {
    const { status, buffer } = this.robot.connection;
    const { hud, paused, debugging } = this;
    hud.showControls({ paused, down: this.keyboard.down }, buffer);
    this.library.show(this.steering);
    const draw = this.pointer?.drawMode ?? false;
    this.toolbar.update({ draw, crowd: this.crowd.isOn, debug: debugging }, this.room);
    this.toolbar.showTimings(this.#debugPlan, this.takes.take ? null : buffer);
    this.takes.update();
    if (!this.view) hud.showState("no-webgl");
    else if (status.state !== "live") hud.showWaiting(status, Boolean(this.#api.key));
    else if (this.takes.take || paused) hud.showState(this.takes.take ? "replay" : "paused");
    else if (!buffer?.chunk.stored) hud.showState("unstored");
    else hud.showState(buffer.chunk.fallback ? "fallback" : "live");
    this.host.sendState(hud.state);
  }
}

/** A hidden tab does not connect, so that it takes no place on the server. */
async function untilVisible() {
  while (document.hidden) {
    await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
  }
}
