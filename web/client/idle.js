/**
 * Idle motion: a G1 that stands still breathes and shifts its weight, with its feet planted. It is
 * a layer over the pose that is drawn, and costs no plan. `planner/idle.py` is the same function.
 */

import { difference, heading } from "./qpos.js";

/** @import { Qpos } from "./index.js" */

const STILL = 0.02; // m/s or rad/s; a pose is at rest if nothing in it changes faster
const UPRIGHT = 0.5; // m, the lowest pelvis that counts as standing
const [FADE_IN, FADE_OUT] = [1.5, 0.4]; // s
const PERIODS = [3.7, 8.3, 12.9]; // s, of a breath, a shift of weight and a look around
const LEAN = 0.045; // rad of the legs, sideways
const LEG_OFFSET = 0.168; // m of the pelvis's height that do not lean
const HIP_MOUNT = 0.175; // rad by which the hip's roll axis is pitched

// Columns of qpos.
const [WAIST_YAW, WAIST_ROLL, WAIST_PITCH] = [19, 20, 21];
const SIDES = [
  { leg: 7, arm: 22, outward: 1 },
  { leg: 13, arm: 29, outward: -1 },
];
const [HIP_ROLL, HIP_YAW, KNEE, ANKLE_PITCH, ANKLE_ROLL] = [1, 2, 3, 4, 5];
const [SHOULDER_ROLL, ELBOW] = [1, 3];

/** Keep one for each robot, and pass it every pose before it is drawn. */
export class IdleMotion {
  /** @type {Qpos | null} */
  #previous = null;
  #amount = 0;
  #clock;

  /** @param {number} [seed] A whole number. Each has its own timing. */
  constructor(seed = 0) {
    this.#clock = 7.31 * (seed % 1000);
  }

  /**
   * The pose to draw. It is `qpos` itself while the robot moves.
   * @param {Qpos} qpos
   * @param {number} seconds Since the last call; 0 while paused.
   */
  apply(qpos, seconds) {
    if (this.#previous && seconds > 0) {
      const change = Math.max(...difference(qpos, this.#previous).map(Math.abs)) / seconds;
      const stands = change < STILL && qpos[2] > UPRIGHT;
      const step = seconds / (stands ? FADE_IN : -FADE_OUT);
      this.#amount = Math.min(Math.max(this.#amount + step, 0), 1);
      this.#clock += seconds;
    }
    this.#previous = qpos.slice();
    const eased = this.#amount ** 2 * (3 - 2 * this.#amount);
    return eased ? swayed(qpos, this.#clock, eased) : qpos;
  }
}

/**
 * @param {Qpos} qpos
 * @param {number} seconds
 * @param {number} amount From 0 to 1.
 */
function swayed(qpos, seconds, amount) {
  const [wave, shift, look] = PERIODS.map((period) => Math.sin((2 * Math.PI * seconds) / period));
  const breath = (amount * (1 + wave)) / 2;
  const lean = amount * LEAN * Math.tanh(2 * shift);
  const pose = qpos.slice();
  for (const { leg, arm, outward } of SIDES) {
    // Both legs lean as a parallelogram. With the thigh pitched, that takes roll and yaw.
    const thigh = qpos[leg + KNEE] + qpos[leg + ANKLE_PITCH] + HIP_MOUNT;
    pose[leg + HIP_ROLL] -= lean * Math.cos(thigh);
    pose[leg + HIP_YAW] += lean * Math.sin(thigh);
    pose[leg + ANKLE_ROLL] += lean;
    pose[arm + SHOULDER_ROLL] += outward * (0.03 * breath + 0.02 * amount);
    pose[arm + ELBOW] -= 0.04 * breath;
  }
  pose[WAIST_PITCH] -= 0.03 * breath;
  pose[WAIST_ROLL] += 0.4 * lean;
  pose[WAIST_YAW] += 0.07 * amount * look;
  const [length, facing] = [qpos[2] - LEG_OFFSET, heading(qpos)];
  pose[0] -= length * lean * Math.sin(facing);
  pose[1] += length * lean * Math.cos(facing);
  pose[2] -= (length * lean ** 2) / 2;
  return pose;
}
