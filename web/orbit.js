/** Where the camera is: it follows the robot, and the pointer swings it round. */

import { MathUtils, Vector3 } from "./vendor/three.min.js";

/** @import { PerspectiveCamera } from "./vendor/three.min.js" */

const RADIANS_PER_PIXEL = 0.006;
const ZOOM_PER_PIXEL = 0.001;
const PIXELS_PER_LINE = 32;
const ELEVATIONS = /** @type {const} */ ([-0.05, 1.35]); // rad
const DISTANCES = /** @type {const} */ ([1.8, 14]); // m
const LOOK_HEIGHT = 0.56; // m; fixed, so that the view does not bob with the steps
const FOLLOW_HALFLIFE = 0.18; // s
const TURN_HALFLIFE = 0.04;

export class Orbit {
  /** The heading in which the camera looks. At first it sees the robot from its front right. */
  bearing = Math.PI - 0.55;
  elevation = 0.2;
  distance = 3.8;
  /** The point on the ground that the camera circles. */
  centre = new Vector3();

  /** @type {number | null} */
  #pointer = null;
  /** Bearing, elevation and distance as drawn, a moment behind those asked for. */
  #eased = new Vector3(this.bearing, this.elevation, this.distance);

  /** @param {HTMLElement} surface */
  constructor(surface) {
    let last = { clientX: 0, clientY: 0 };
    surface.addEventListener("pointerdown", (event) => {
      if (this.dragging) return;
      surface.setPointerCapture(event.pointerId);
      this.#pointer = event.pointerId;
      last = event;
    });
    surface.addEventListener("pointermove", (event) => {
      if (event.pointerId !== this.#pointer) return;
      const rise = RADIANS_PER_PIXEL * (event.clientY - last.clientY);
      this.bearing -= RADIANS_PER_PIXEL * (event.clientX - last.clientX);
      this.elevation = MathUtils.clamp(this.elevation + rise, ...ELEVATIONS);
      last = event;
    });
    surface.addEventListener("lostpointercapture", ({ pointerId }) => {
      if (pointerId === this.#pointer) this.#pointer = null;
    });
    surface.addEventListener("contextmenu", (event) => event.preventDefault());
    surface.addEventListener("wheel", (event) => this.#zoom(event), { passive: false });
  }

  get dragging() {
    return this.#pointer !== null;
  }

  /**
   * @param {[x: number, z: number]} place
   * @param {number} seconds Since the last call. Infinity cuts there.
   */
  follow([x, z], seconds) {
    const asked = new Vector3(this.bearing, this.elevation, this.distance);
    this.centre.lerp(new Vector3(x, 0, z), 1 - 0.5 ** (seconds / FOLLOW_HALFLIFE));
    this.#eased.lerp(asked, 1 - 0.5 ** (seconds / TURN_HALFLIFE));
  }

  /** @param {PerspectiveCamera} camera */
  aim(camera) {
    const [bearing, elevation, distance] = this.#eased;
    const target = this.centre.clone().setY(LOOK_HEIGHT);
    camera.position.setFromSphericalCoords(distance, Math.PI / 2 - elevation, bearing + Math.PI);
    camera.position.add(target).y = Math.max(camera.position.y, 0.1);
    camera.lookAt(target);
  }

  /** @param {WheelEvent} event */
  #zoom(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === event.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE);
    this.distance = MathUtils.clamp(
      this.distance * Math.exp(ZOOM_PER_PIXEL * pixels),
      ...DISTANCES,
    );
  }
}
