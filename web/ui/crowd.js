/** The Crowd tool: it fetches the walks, and moves the camera out and back. */

import { Crowd } from "../scene/crowd.js";
import { withProgress } from "./notice.js";

/** @import { Api } from "../client/api.js" */
/** @import { OrbitCamera } from "../scene/camera.js" */
/** @import { Props } from "../scene/props.js" */

const CAMERA_DISTANCE = 9; // m
const ROOM_RANGE = 25; // m from the room's centre, beyond which the crowd gathers round the robot

export class CrowdTool {
  isOn = false;
  /** @type {Crowd | null} Set once its walks have arrived. */
  crowd = null;

  #api;
  #orbit;
  #props;
  #distanceBefore = 0;

  /**
   * @param {Api} api
   * @param {OrbitCamera} orbit
   * @param {Props | undefined} props
   */
  constructor(api, orbit, props) {
    this.#props = props;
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
    const room = this.#props?.position;
    const { x, z } = room && room.distanceTo(orbit.centre) < ROOM_RANGE ? room : orbit.centre;
    this.crowd = new Crowd(loops, [x, z]);
    this.#distanceBefore = orbit.distance;
    orbit.distance = Math.max(orbit.distance, CAMERA_DISTANCE);
  }
}
