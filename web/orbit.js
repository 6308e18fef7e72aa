/** Where the camera is: it follows the robot, and can be swung round it. */

import { MathUtils, Vector3 } from "./vendor/three.min.js";

/** @import { PerspectiveCamera } from "./vendor/three.min.js" */

const RADIANS_PER_PIXEL = 0.006;
const ELEVATIONS = /** @type {const} */ ([-0.05, 1.35]); // rad
const DISTANCES = /** @type {const} */ ([1.8, 18]); // m
const LOOK_HEIGHT = 0.56; // m; fixed, so that the view does not bob with the steps
const FOLLOW_HALFLIFE = 0.18; // s
const TURN_HALFLIFE = 0.04;

export class Orbit {
  /** The heading in which the camera looks. At first it sees the robot from its front right. */
  bearing = Math.PI - 0.55;
  elevation = 0.28;
  distance = 4.2;
  /** The point on the ground that the camera circles. */
  centre = new Vector3();
  dragging = false;

  /** Bearing, elevation and distance as drawn, a moment behind those asked for. */
  #eased = new Vector3(this.bearing, this.elevation, this.distance);

  /**
   * @param {number} right Pixels that the picture is dragged.
   * @param {number} down
   */
  swing(right, down) {
    this.bearing -= RADIANS_PER_PIXEL * right;
    this.elevation = MathUtils.clamp(this.elevation + RADIANS_PER_PIXEL * down, ...ELEVATIONS);
  }

  /** @param {number} factor On the distance. */
  zoom(factor) {
    this.distance = MathUtils.clamp(this.distance * factor, ...DISTANCES);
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
}
