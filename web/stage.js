/** The picture. The canvas is transparent: the backdrop is the page's own. */

import { bodyParts } from "./body.js";
import { CROWD_SIZE } from "./crowd.js";
import { byId, element } from "./dom.js";
import { Compass, Floor } from "./floor.js";
import { SHADOW_RADIUS, Sun } from "./lighting.js";
import { Course, Debug } from "./marks.js";
import { ground } from "./qpos.js";
import { Robots } from "./robots.js";
import { Skeleton } from "./skeleton.js";
import {
  NeutralToneMapping,
  PerspectiveCamera,
  Scene,
  Vector3,
  WebGLRenderer,
} from "./vendor/three.min.js";

/** @import { Part } from "./body.js" */
/** @import { StreamBuffer } from "./buffer.js" */
/** @import { Orbit } from "./orbit.js" */
/** @import { Qpos } from "./qpos.js" */
/** @import { Visitor } from "./room.js" */
/** @import { Joint } from "./skeleton.js" */
/** @import { Command, Place } from "./wire.js" */

/**
 * @typedef {object} Sight All that there is to see.
 * @property {Qpos | null} qpos This tab's robot.
 * @property {Command | null} command
 * @property {Place[]} course
 * @property {Visitor[]} visitors
 * @property {Qpos[]} crowd
 * @property {StreamBuffer | null} debugged
 */

const FIELD_OF_VIEW = 32; // degrees, from top to bottom
const MAX_PIXEL_RATIO = 2;
const UNSEEN_CHANGE = 2e-4; // m or rad
const MAX_VISITORS = 32;
const TAG_HEIGHT = 0.62; // m above the pelvis
const TOO_NEAR = 1.6; // m from the camera, for one of the crowd

export class Stage {
  camera = new PerspectiveCamera(FIELD_OF_VIEW, 1, 0.1, 60);
  scene = new Scene();

  #floor = new Floor(SHADOW_RADIUS);
  #sun = new Sun();
  #compass = new Compass();
  #course = new Course();
  /** @type {{skeleton: Skeleton, robots: Robots, crowd: Robots, debug: Debug} | null} */
  #cast = null;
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
    this.scene.add(this.#floor, this.#sun, this.#compass, this.#course);
  }

  /** @param {Joint[]} joints */
  useSkeleton(joints) {
    if (this.#cast) return;
    const [skeleton, parts] = [new Skeleton(joints), bodyParts()];
    const robots = new Robots(skeleton, parts, 1 + MAX_VISITORS);
    const crowd = new Robots(skeleton, parts, CROWD_SIZE, { shadows: false });
    this.#cast = { skeleton, robots, crowd, debug: new Debug(skeleton, parts) };
    this.scene.add(robots, crowd, this.#cast.debug);
  }

  /** @param {Part[]} parts For the visitors' robots. The crowd keeps the lighter body. */
  useBody(parts) {
    if (!this.#cast) return;
    this.scene.remove(this.#cast.robots);
    this.#cast.robots = new Robots(this.#cast.skeleton, parts, 1 + MAX_VISITORS);
    this.scene.add(this.#cast.robots);
    this.#drawn = [];
  }

  /**
   * Draws nothing while nothing moves, so that a standing robot costs no battery.
   * @param {Orbit} orbit
   * @param {Sight} sight
   */
  draw(orbit, { qpos, command, course, visitors, crowd, debugged }) {
    const { camera, renderer } = this;
    const { clientWidth: width, clientHeight: height } = renderer.domElement;
    const ratio = Math.min(devicePixelRatio, MAX_PIXEL_RATIO);
    orbit.aim(camera);
    this.#showTags(visitors);
    const size = [width, height, ratio];
    const poses = [...(qpos ? [qpos] : []), ...visitors.slice(0, MAX_VISITORS).map((v) => v.qpos)];
    const marks = [command?.move ?? [], command?.face ?? [], course.flat(), [debugged ? 1 : 0]];
    const state = [
      size,
      camera.position,
      orbit.centre,
      ...poses,
      ...crowd.slice(0, 8),
      ...marks,
    ].flatMap((numbers) => [...numbers]);
    /** @type {(value: number, index: number) => boolean} */
    const same = (value, index) => Math.abs(value - this.#drawn[index]) < UNSEEN_CHANGE;
    if (!width || !height || (state.length === this.#drawn.length && state.every(same))) return;

    const resized = !size.every(same);
    if (resized) {
      renderer.setDrawingBufferSize(width, height, ratio);
      camera.aspect = width / height;
      camera.zoom = Math.min(1, 1.4 * camera.aspect); // an upright screen still fits the arms
      camera.updateProjectionMatrix();
    }
    this.#drawn = state;
    this.#floor.position.copy(orbit.centre);
    this.#sun.position.copy(orbit.centre);
    this.#course.show(course);
    this.#compass.visible = qpos !== null;
    if (qpos) this.#compass.show(ground(qpos), command);
    if (this.#cast) {
      const { x, y, z } = camera.position;
      this.#cast.robots.show(poses);
      this.#cast.crowd.show(
        crowd.filter((q) => Math.hypot(q[1] - x, q[2] - y, q[0] - z) > TOO_NEAR),
      );
      this.#cast.debug.visible = Boolean(debugged && qpos);
      if (debugged && qpos) this.#cast.debug.show(debugged, qpos);
    }
    if (resized) this.#showTags(visitors);
    renderer.render(this.scene, camera);
  }

  /** @param {Visitor[]} visitors */
  #showTags(visitors) {
    const tags = byId("tags");
    this.camera.updateMatrixWorld();
    while (tags.children.length > visitors.length) tags.lastChild?.remove();
    visitors.forEach(({ name, qpos }, index) => {
      const tag = /** @type {HTMLElement} */ (
        tags.children[index] ?? tags.appendChild(element("bdi"))
      );
      const { x, y, z } = new Vector3(qpos[1], qpos[2] + TAG_HEIGHT, qpos[0]).project(this.camera);
      if (tag.textContent !== name) tag.textContent = name;
      tag.hidden = Math.abs(z) > 1;
      [tag.style.left, tag.style.top] = [`${50 + 50 * x}%`, `${50 - 50 * y}%`];
    });
  }
}
