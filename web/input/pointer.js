/** Mouse and touch on the canvas: a click sets a goal or a seat, and a drag orbits or draws a path. */

import { EMBEDDED } from "../ui/address.js";
import { Raycaster, Vector2 } from "../vendor/three.min.js";

/** @import { Command, GroundVector } from "../client/index.js" */
/** @import { OrbitCamera } from "../scene/camera.js" */
/** @import { View } from "../scene/view.js" */

const CLICK_PIXELS = 6; // a pointer that moves further is dragged
const ZOOM_PER_PIXEL = 0.001;
const PIXELS_PER_LINE = 32;
const MAX_PICK_DISTANCE = 25; // m from the camera to a point that can be picked
const PATH_SPACING = 0.15; // m between the points of a path
const MAX_PATH_POINTS = 256;

/** Turns the canvas's pointer and wheel events into goals and camera moves. */
export class Pointer {
  /** Whether the next drag draws a path, as one does with Shift. */
  drawMode = false;
  /** @type {GroundVector[] | null} The path that is being drawn. */
  path = null;

  #canvas;
  #view;
  #orbit;
  /** @type {Map<number, PointerEvent>} The last event of each pointer that is down. */
  #down = new Map();
  #travelled = 0;

  /**
   * @param {HTMLElement} canvas
   * @param {View} view
   * @param {OrbitCamera} orbit
   * @param {{setGoal: (goal: Command) => void}} actions
   */
  constructor(canvas, view, orbit, actions) {
    this.#canvas = canvas;
    this.#view = view;
    this.#orbit = orbit;
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => {
      if (!this.#down.has(event.pointerId)) return;
      const goal = this.#travelled < CLICK_PIXELS && event.button === 0 && this.#pickGoal(event);
      if (goal) actions.setGoal(goal);
      else if (this.path?.length) actions.setGoal({ path: this.path });
    });
    canvas.addEventListener("lostpointercapture", ({ pointerId }) => {
      this.#down.delete(pointerId);
      this.path = null;
      orbit.dragging &&= this.#down.size > 0;
    });
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("wheel", (event) => this.#scroll(event), { passive: false });
  }

  /** @param {PointerEvent} event */
  #press(event) {
    const alone = this.#down.size === 0;
    this.#canvas.setPointerCapture(event.pointerId);
    this.#down.set(event.pointerId, event);
    this.#travelled = alone ? 0 : Infinity;
    this.path = alone && (this.drawMode || event.shiftKey) ? [] : null;
    this.#extendPath(event);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const last = this.#down.get(event.pointerId);
    if (!last) return;
    const other = [...this.#down.values()].find((each) => each !== last);
    this.#down.set(event.pointerId, event);
    this.#travelled += distance(event, last);
    if (this.path) return this.#extendPath(event);
    if (this.#travelled < CLICK_PIXELS) return;
    this.#orbit.dragging = true;
    if (other) this.#orbit.zoom((distance(last, other) + 1) / (distance(event, other) + 1));
    else this.#orbit.rotate(event.clientX - last.clientX, event.clientY - last.clientY);
  }

  /** @param {PointerEvent} event */
  #extendPath(event) {
    const point = this.path && this.path.length < MAX_PATH_POINTS && this.#pickGround(event);
    if (!point || !this.#view.props.isFree(point)) return;
    const [x, z] = this.path?.at(-1) ?? [Infinity, 0];
    if (Math.hypot(point[0] - x, point[1] - z) >= PATH_SPACING) this.path?.push(point);
  }

  /** @param {PointerEvent} event */
  #pickGoal(event) {
    const point = this.#pickGround(event);
    return this.#view.props.commandAt(this.#ray(event)) ?? (point && { go_to: point });
  }

  /** @param {PointerEvent} event */
  #ray({ clientX, clientY }) {
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    const caster = new Raycaster();
    const onScreen = [(2 * (clientX - left)) / width - 1, 1 - (2 * (clientY - top)) / height];
    caster.setFromCamera(new Vector2(...onScreen), this.#view.camera);
    return caster;
  }

  /**
   * @param {PointerEvent} event
   * @returns {GroundVector | null} The ground under the pointer, to 1 cm. Null for the sky.
   */
  #pickGround(event) {
    const { origin, direction } = this.#ray(event).ray;
    if (direction.y >= 0) return null;
    const range = Math.min(-origin.y / direction.y, MAX_PICK_DISTANCE);
    const { x, z } = origin.addScaledVector(direction, range);
    return [Math.round(100 * x) / 100, Math.round(100 * z) / 100];
  }

  /** @param {WheelEvent} event */
  #scroll(event) {
    if (EMBEDDED && !event.ctrlKey) return; // the wheel scrolls the host's page
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === event.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE);
    this.#orbit.zoom(Math.exp(ZOOM_PER_PIXEL * pixels));
  }
}

/**
 * @param {PointerEvent} a
 * @param {PointerEvent} b
 */
function distance(a, b) {
  return Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
}
