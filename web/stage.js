/** The picture. The canvas is transparent: the backdrop is the page's own. */

import { bodyParts } from "./body.js";
import { Compass, Floor } from "./floor.js";
import { SHADOW_RADIUS, Sun } from "./lighting.js";
import { ground } from "./qpos.js";
import { Robots } from "./robots.js";
import { Skeleton } from "./skeleton.js";
import { NeutralToneMapping, PerspectiveCamera, Scene, WebGLRenderer } from "./vendor/three.min.js";

/** @import { Orbit } from "./orbit.js" */
/** @import { Qpos } from "./qpos.js" */
/** @import { Joint } from "./skeleton.js" */
/** @import { Command } from "./wire.js" */

const FIELD_OF_VIEW = 32; // degrees, from top to bottom
const MAX_PIXEL_RATIO = 2;
const UNSEEN_CHANGE = 2e-4; // m or rad

export class Stage {
  camera = new PerspectiveCamera(FIELD_OF_VIEW, 1, 0.1, 60);
  scene = new Scene();

  #floor = new Floor(SHADOW_RADIUS);
  #sun = new Sun();
  #compass = new Compass();
  /** @type {Robots | null} */
  #robots = null;
  /** @type {number[]} All that the last picture depended on. */
  #drawn = [];

  /**
   * Null where the browser has no WebGL 2.
   * @param {HTMLCanvasElement} canvas
   */
  static open(canvas) {
    const context = canvas.getContext("webgl2", { antialias: true, alpha: true });
    return context && new Stage(new WebGLRenderer({ canvas, context, alpha: true }));
  }

  /** @param {WebGLRenderer} renderer */
  constructor(renderer) {
    this.renderer = renderer;
    renderer.toneMapping = NeutralToneMapping;
    renderer.shadowMap.enabled = true;
    renderer.setClearAlpha(0);
    renderer.domElement.addEventListener("webglcontextrestored", () => (this.#drawn = []));
    this.scene.add(this.#floor, this.#sun, this.#compass);
  }

  /** @param {Joint[]} joints */
  useSkeleton(joints) {
    if (this.#robots) return;
    this.#robots = new Robots(new Skeleton(joints), bodyParts(), 1);
    this.scene.add(this.#robots);
  }

  /**
   * Draws nothing while nothing moves, so that a standing robot costs no battery.
   * @param {Orbit} orbit
   * @param {Qpos | null} qpos
   * @param {Command | null} command
   */
  draw(orbit, qpos, command) {
    const { camera, renderer } = this;
    const { clientWidth: width, clientHeight: height } = renderer.domElement;
    const ratio = Math.min(devicePixelRatio, MAX_PIXEL_RATIO);
    orbit.aim(camera);
    const size = [width, height, ratio];
    const marks = [...(command?.move ?? []), ...(command?.face ?? [])];
    const state = [...size, ...camera.position, ...orbit.centre, ...(qpos ?? []), ...marks];
    /** @type {(value: number, index: number) => boolean} */
    const same = (value, index) => Math.abs(value - this.#drawn[index]) < UNSEEN_CHANGE;
    if (!width || !height || (state.length === this.#drawn.length && state.every(same))) return;

    if (!size.every(same)) {
      renderer.setDrawingBufferSize(width, height, ratio);
      camera.aspect = width / height;
      camera.zoom = Math.min(1, 1.4 * camera.aspect); // an upright screen still fits the arms
      camera.updateProjectionMatrix();
    }
    this.#drawn = state;
    this.#floor.position.copy(orbit.centre);
    this.#sun.position.copy(orbit.centre);
    this.#robots?.show(qpos ? [qpos] : []);
    this.#compass.visible = qpos !== null;
    if (qpos) this.#compass.show(ground(qpos), command);
    renderer.render(this.scene, camera);
  }
}
