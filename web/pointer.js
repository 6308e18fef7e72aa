/** The mouse and fingers on the picture: a click sends the robot, a drag looks round or draws. */

import { Raycaster, Vector2 } from "./vendor/three.min.js";

/** @import { Orbit } from "./orbit.js" */
/** @import { PerspectiveCamera } from "./vendor/three.min.js" */
/** @import { Place } from "./wire.js" */

/**
 * @typedef {object} Listener
 * @property {(place: Place) => void} clicked
 * @property {(path: Place[]) => void} drawn
 */

const CLICK_PIXELS = 6; // a pointer that moves further is dragged
const ZOOM_PER_PIXEL = 0.001;
const PIXELS_PER_LINE = 32;
const FARTHEST = 25; // m from the camera, of a place that can be pointed at
const SPACING = 0.15; // m between the places of a path
const MAX_PLACES = 256;

export class Pointer {
  /** Whether the next drag draws a path, as one does with Shift. */
  draws = false;
  /** @type {Place[] | null} The path that is being drawn. */
  sketch = null;

  #surface;
  #camera;
  #orbit;
  /** @type {Map<number, PointerEvent>} The last event of each pointer that is down. */
  #down = new Map();
  #travelled = 0;

  /**
   * @param {HTMLElement} surface
   * @param {PerspectiveCamera} camera
   * @param {Orbit} orbit
   * @param {Listener} listener
   */
  constructor(surface, camera, orbit, listener) {
    this.#surface = surface;
    this.#camera = camera;
    this.#orbit = orbit;
    surface.addEventListener("pointerdown", (event) => this.#press(event));
    surface.addEventListener("pointermove", (event) => this.#move(event));
    surface.addEventListener("pointerup", (event) => {
      if (!this.#down.has(event.pointerId)) return;
      const place = this.#travelled < CLICK_PIXELS && event.button === 0 && this.#place(event);
      if (place) listener.clicked(place);
      else if (this.sketch?.length) listener.drawn(this.sketch);
    });
    surface.addEventListener("lostpointercapture", ({ pointerId }) => {
      this.#down.delete(pointerId);
      this.sketch = null;
      orbit.dragging &&= this.#down.size > 0;
    });
    surface.addEventListener("contextmenu", (event) => event.preventDefault());
    surface.addEventListener("wheel", (event) => this.#scroll(event), { passive: false });
  }

  /** @param {PointerEvent} event */
  #press(event) {
    const alone = this.#down.size === 0;
    this.#surface.setPointerCapture(event.pointerId);
    this.#down.set(event.pointerId, event);
    this.#travelled = alone ? 0 : Infinity;
    this.sketch = alone && (this.draws || event.shiftKey) ? [] : null;
    this.#extend(event);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const last = this.#down.get(event.pointerId);
    if (!last) return;
    const other = [...this.#down.values()].find((each) => each !== last);
    this.#down.set(event.pointerId, event);
    this.#travelled += apart(event, last);
    if (this.sketch) return this.#extend(event);
    if (this.#travelled < CLICK_PIXELS) return;
    this.#orbit.dragging = true;
    if (other) this.#orbit.zoom((apart(last, other) + 1) / (apart(event, other) + 1));
    else this.#orbit.swing(event.clientX - last.clientX, event.clientY - last.clientY);
  }

  /** @param {PointerEvent} event */
  #extend(event) {
    const place = this.sketch && this.sketch.length < MAX_PLACES && this.#place(event);
    if (!place) return;
    const [x, z] = this.sketch?.at(-1) ?? [Infinity, 0];
    if (Math.hypot(place[0] - x, place[1] - z) >= SPACING) this.sketch?.push(place);
  }

  /**
   * @param {PointerEvent} event
   * @returns {Place | null} To the centimetre. Null for the sky.
   */
  #place({ clientX, clientY }) {
    const { left, top, width, height } = this.#surface.getBoundingClientRect();
    const caster = new Raycaster();
    const onScreen = [(2 * (clientX - left)) / width - 1, 1 - (2 * (clientY - top)) / height];
    caster.setFromCamera(new Vector2(...onScreen), this.#camera);
    const { origin, direction } = caster.ray;
    if (direction.y >= 0) return null;
    const { x, z } = origin.addScaledVector(direction, Math.min(-origin.y / direction.y, FARTHEST));
    return [Math.round(100 * x) / 100, Math.round(100 * z) / 100];
  }

  /** @param {WheelEvent} event */
  #scroll(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === event.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE);
    this.#orbit.zoom(Math.exp(ZOOM_PER_PIXEL * pixels));
  }
}

/**
 * @param {PointerEvent} a
 * @param {PointerEvent} b
 */
function apart(a, b) {
  return Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
}
