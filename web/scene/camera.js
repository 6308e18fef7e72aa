/** An orbit camera that follows the robot. */

import { MathUtils, Vector3 } from "../vendor/three.min.js";

/** @import { GroundVector } from "../client/index.js" */
/** @import { PerspectiveCamera } from "../vendor/three.min.js" */

const RADIANS_PER_PIXEL = 0.006;
const ELEVATION_RANGE = /** @type {const} */ ([-0.05, 1.35]); // rad
const DISTANCE_RANGE = /** @type {const} */ ([1.8, 18]); // m
const LOOK_HEIGHT = 0.56; // m; fixed, so that the view does not bob with the steps
const FOLLOW_HALFLIFE = 0.18; // s
const TURN_HALFLIFE = 0.04; // s

/** The camera's spherical coordinates round a point on the ground. */
export class OrbitCamera {
  /** The heading in which the camera looks, in radians. It starts at the robot's front right. */
  azimuth = Math.PI - 0.55;
  elevation = 0.28; // rad
  distance = 4.2; // m
  /** The point on the ground that the camera circles. */
  centre = new Vector3();
  dragging = false;
  /** The height of who is followed, over the robot's. It scales the distance. */
  size = 1;

  /** The azimuth, elevation and distance as drawn: smoothed towards those above. */
  #smoothed = new Vector3(this.azimuth, this.elevation, this.distance);

  /**
   * Orbits as for a drag of the canvas, in pixels.
   * @param {number} right
   * @param {number} down
   */
  rotate(right, down) {
    this.azimuth -= RADIANS_PER_PIXEL * right;
    this.elevation = MathUtils.clamp(this.elevation + RADIANS_PER_PIXEL * down, ...ELEVATION_RANGE);
  }

  /**
   * Multiplies the distance, within its limits.
   * @param {number} factor
   */
  zoom(factor) {
    this.distance = MathUtils.clamp(this.distance * factor, ...DISTANCE_RANGE);
  }

  /**
   * Eases the centre towards a point.
   * @param {GroundVector} point
   * @param {number} seconds Since the last call. Infinity jumps there.
   */
  follow([x, z], seconds) {
    const target = new Vector3(this.azimuth, this.elevation, this.size * this.distance);
    this.centre.lerp(new Vector3(x, 0, z), 1 - 0.5 ** (seconds / FOLLOW_HALFLIFE));
    this.#smoothed.lerp(target, 1 - 0.5 ** (seconds / TURN_HALFLIFE));
  }

  /**
   * Positions and aims a Three.js camera.
   * @param {PerspectiveCamera} camera
   */
  applyTo(camera) {
    const [azimuth, elevation, distance] = this.#smoothed;
    const target = this.centre.clone().setY(this.size * LOOK_HEIGHT);
    camera.position.setFromSphericalCoords(distance, Math.PI / 2 - elevation, azimuth + Math.PI);
    camera.position.add(target).y = Math.max(camera.position.y, 0.1);
    camera.lookAt(target);
    camera.updateMatrixWorld();
  }
}
