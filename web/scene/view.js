/** Renders the scene. The canvas is transparent, and the page supplies the backdrop. */

import { groundPosition, rootPosition } from "../client/qpos.js";
import {
  NeutralToneMapping,
  PerspectiveCamera,
  Scene,
  Vector3,
  WebGLRenderer,
} from "../vendor/three.min.js";
import { bodyParts } from "./body.js";
import { CROWD_SIZE } from "./crowd.js";
import { Floor } from "./floor.js";
import { SHADOW_RADIUS, Sun } from "./lighting.js";
import { CommandOverlay, DebugOverlay, PathOverlay } from "./overlays.js";
import { Props } from "./props.js";
import { Robots } from "./robots.js";

/** @import { Joint } from "../client/api.js" */
/** @import { Command, GroundVector, Qpos } from "../client/index.js" */
/** @import { Part } from "./body.js" */
/** @import { OrbitCamera } from "./camera.js" */
/** @import { PlanView } from "./overlays.js" */
/** @import { WornCharacter } from "./worn.js" */

/**
 * @typedef {object} SceneState Everything that one frame shows.
 * @property {Qpos | null} qpos This tab's robot.
 * @property {Command | null} command
 * @property {GroundVector[]} path
 * @property {Qpos[]} visitors
 * @property {Qpos[]} crowd
 * @property {PlanView | null} plan For the debug overlay.
 */

const FIELD_OF_VIEW = 32; // degrees, from top to bottom
const MAX_PIXEL_RATIO = 2;
const REDRAW_THRESHOLD = 2e-4; // m or rad; smaller changes are not redrawn
const MAX_VISITORS = 32;
const MIN_CROWD_DISTANCE = 1.6; // m; crowd robots nearer to the camera are hidden

/** Owns the renderer, the camera and everything in the scene. */
export class View {
  camera = new PerspectiveCamera(FIELD_OF_VIEW, 1, 0.1, 120);
  scene = new Scene();
  /** @type {WornCharacter | null} */
  worn = null;
  props = new Props();

  #floor = new Floor(SHADOW_RADIUS);
  #sun = new Sun();
  #commandOverlay = new CommandOverlay();
  #pathOverlay = new PathOverlay();
  /** @type {{joints: Joint[], robots: Robots, crowd: Robots, debug: DebugOverlay} | null} */
  #characters = null;
  /** @type {number[]} Every input of the last frame that was drawn. */
  #lastInputs = [];

  /**
   * Returns a view on the canvas, or null if the browser has no WebGL 2.
   * @param {HTMLCanvasElement} canvas
   */
  static create(canvas) {
    const context = canvas.getContext("webgl2", { antialias: true, alpha: true });
    return context && new View(new WebGLRenderer({ canvas, context, alpha: true }));
  }

  /** @param {WebGLRenderer} renderer */
  constructor(renderer) {
    this.renderer = renderer;
    renderer.toneMapping = NeutralToneMapping;
    renderer.shadowMap.enabled = true;
    renderer.setClearAlpha(0);
    renderer.domElement.addEventListener("webglcontextrestored", () => (this.#lastInputs = []));
    this.scene.add(this.#floor, this.#sun, this.props, this.#commandOverlay, this.#pathOverlay);
  }

  /**
   * Builds the robots, with the built-in body. Later calls do nothing.
   * @param {Joint[]} joints
   */
  setSkeleton(joints) {
    if (this.#characters) return;
    const parts = bodyParts();
    const robots = new Robots(joints, parts, 1 + MAX_VISITORS);
    const crowd = new Robots(joints, parts, CROWD_SIZE, { shadows: false });
    this.#characters = { joints, robots, crowd, debug: new DebugOverlay(joints, parts) };
    this.scene.add(robots, crowd, this.#characters.debug);
  }

  /**
   * Replaces the body of the visitors' robots. The crowd keeps the lighter, built-in one.
   * @param {Part[]} parts
   */
  setBody(parts) {
    if (!this.#characters) return;
    this.scene.remove(this.#characters.robots);
    this.#characters.robots = new Robots(this.#characters.joints, parts, 1 + MAX_VISITORS);
    this.scene.add(this.#characters.robots);
    this.#lastInputs = [];
  }

  /**
   * Draws a character in place of this tab's robot.
   * @param {WornCharacter | null} worn Null brings the robot back.
   */
  setWorn(worn) {
    this.worn?.dispose();
    this.worn = worn;
    if (worn) this.scene.add(worn);
    this.#sun.setSize(worn?.size ?? 1);
    this.#floor.shadows.scale.setScalar(worn?.size ?? 1);
    this.#lastInputs = [];
  }

  /**
   * Draws a frame, unless nothing has changed: a standing robot then costs no battery.
   * @param {OrbitCamera} orbit
   * @param {SceneState} state
   */
  draw(orbit, { qpos, command, path, visitors, crowd, plan }) {
    const { camera, renderer } = this;
    const { clientWidth: width, clientHeight: height } = renderer.domElement;
    const ratio = Math.min(devicePixelRatio, MAX_PIXEL_RATIO);
    orbit.applyTo(camera);
    const size = [width, height, ratio];
    const poses = [...(qpos ? [qpos] : []), ...visitors.slice(0, MAX_VISITORS)];
    const overlays = [command?.move ?? [], command?.face ?? [], path.flat(), [plan ? 1 : 0]];
    const inputs = [
      size,
      camera.position,
      orbit.centre,
      this.props.visible ? this.props.position : [],
      ...poses,
      ...crowd.slice(0, 8),
      ...overlays,
    ].flatMap((numbers) => [...numbers]);
    /** @type {(value: number, index: number) => boolean} */
    const same = (value, index) => Math.abs(value - this.#lastInputs[index]) < REDRAW_THRESHOLD;
    if (!width || !height || (inputs.length === this.#lastInputs.length && inputs.every(same)))
      return;

    if (!size.every(same)) {
      renderer.setDrawingBufferSize(width, height, ratio);
      camera.aspect = width / height;
      camera.zoom = Math.min(1, 1.4 * camera.aspect); // an upright screen still fits the arms
      camera.updateProjectionMatrix();
    }
    this.#lastInputs = inputs;
    this.#floor.position.copy(orbit.centre);
    this.#sun.position.copy(orbit.centre);
    this.#pathOverlay.show(path);
    this.#commandOverlay.visible = qpos !== null;
    if (qpos) this.#commandOverlay.show(groundPosition(qpos), command);
    if (this.#characters) {
      /** @param {Qpos} pose */
      const distance = (pose) => camera.position.distanceTo(new Vector3(...rootPosition(pose)));
      if (qpos) this.worn?.character.pose({ qpos });
      this.#characters.robots.show(poses.slice(qpos && this.worn ? 1 : 0));
      this.#characters.crowd.show(crowd.filter((pose) => distance(pose) > MIN_CROWD_DISTANCE));
      this.#characters.debug.visible = Boolean(plan && qpos);
      if (plan && qpos) this.#characters.debug.show(plan, qpos);
    }
    renderer.render(this.scene, camera);
  }

  /**
   * The point above a robot's pelvis, in the last frame's normalised device coordinates.
   * @param {Qpos} qpos
   * @param {number} height In metres.
   */
  projectAbove(qpos, height) {
    const [x, y, z] = rootPosition(qpos);
    return new Vector3(x, y + height, z).project(this.camera);
  }
}
