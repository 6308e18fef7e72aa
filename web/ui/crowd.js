/** The Crowd tool: it fetches the walks, and moves the camera out and back. */

import { Crowd } from "../scene/crowd.js";
import { withProgress } from "./notice.js";

/** @import { Api } from "../client/api.js" */
/** @import { OrbitCamera } from "../scene/camera.js" */

const CAMERA_DISTANCE = 9; // m

export class CrowdTool {
  isOn = false;
  /** @type {Crowd | null} Set once its walks have arrived. */
  crowd = null;

  #api;
  #orbit;
  #distanceBefore = 0;

  /**
   * @param {Api} api
   * @param {OrbitCamera} orbit
   */
  constructor(api, orbit) {
    this.#api = api;
    this.#orbit = orbit;
  }

  /** Shows or removes the crowd. Rejects if the server has no walks to give. */
  async toggle() {
    const orbit = this.#orbit;
    if (this.crowd) orbit.distance = this.#distanceBefore;
    this.crowd = null;
    this.isOn = !this.isOn;
    if (!this.isOn) return;
    const loops = await withProgress("Planning the crowd", this.#api.crowd()).catch((error) => {
      this.isOn = false;
      throw error;
    });
    if (!this.isOn || this.crowd) return;
    this.crowd = new Crowd(loops, [orbit.centre.x, orbit.centre.z]);
    this.#distanceBefore = orbit.distance;
    orbit.distance = Math.max(orbit.distance, CAMERA_DISTANCE);
  }
}
