/** Analogue input: a gamepad, and the on-screen joystick for touch. */

import { byId } from "../ui/dom.js";

/** @import { Stick } from "./steering.js" */

/**
 * @typedef {object} Actions
 * @property {(move: Stick, face: Stick) => void} setSticks
 * @property {(step: number) => void} cycleStyle
 * @property {(right: number) => void} rotateCamera In pixels, as if the canvas were dragged.
 * @property {() => void} togglePause
 * @property {() => void} reset
 */

const DEAD_ZONE = 0.2;
const ANGLE_STEP = Math.PI / 16; // rad; sticks are quantised, since each change costs a plan
const TILT_STEP = 0.2;
const MIN_INTERVAL = 1 / 8; // s between changes, other than a start or a stop
const ROTATE_SPEED = 400; // pixels a second
// The buttons of the standard gamepad.
const [LEFT_BUMPER, RIGHT_BUMPER, LEFT_TRIGGER, RIGHT_TRIGGER, BACK, START] = [4, 5, 6, 7, 8, 9];

/** Turns the sticks and the gamepad's buttons into actions, when polled. */
export class Sticks {
  #actions;
  /** @type {Stick} */
  #touchStick = [0, 0];
  /** @type {boolean[]} */
  #pressed = [];
  #reported = [0, 0, 0, 0];
  #reportedAt = -Infinity;
  #polledAt = Infinity;

  /** @param {Actions} actions */
  constructor(actions) {
    this.#actions = actions;
    const pad = byId("joystick");
    const knob = /** @type {HTMLElement} */ (pad.firstElementChild);
    /** @param {Stick} stick */
    const tilt = ([right, ahead]) => {
      const reach = Math.max(Math.hypot(right, ahead), 1);
      this.#touchStick = [right / reach, ahead / reach];
      knob.style.translate = `${66 * this.#touchStick[0]}% ${-66 * this.#touchStick[1]}%`;
    };
    pad.onpointerdown = pad.onpointermove = ({ type, pointerId, clientX, clientY }) => {
      if (type === "pointerdown") pad.setPointerCapture(pointerId);
      if (!pad.hasPointerCapture(pointerId)) return;
      const { x, y, width } = pad.getBoundingClientRect();
      tilt([3 * ((clientX - x) / width - 0.5), 3 * (0.5 - (clientY - y) / width)]);
    };
    pad.addEventListener("lostpointercapture", () => tilt([0, 0]));
  }

  /**
   * Reads the gamepad and the joystick, and reports what has changed.
   * @param {number} now Seconds.
   */
  poll(now) {
    const gamepad = navigator.getGamepads?.().find((each) => each?.connected);
    const [x = 0, y = 0, faceX = 0, faceY = 0] = gamepad?.axes ?? [];
    const move = quantize(this.#touchStick.some(Boolean) ? this.#touchStick : [x, -y]);
    const face = quantize([faceX, -faceY]);
    const sticks = [...move, ...face];
    const startsOrStops = sticks.some(Boolean) !== this.#reported.some(Boolean);
    const changed = sticks.some((value, index) => value !== this.#reported[index]);
    if (changed && (startsOrStops || now - this.#reportedAt >= MIN_INTERVAL)) {
      [this.#reported, this.#reportedAt] = [sticks, now];
      this.#actions.setSticks(move, face);
    }

    const buttons = gamepad?.buttons ?? [];
    const before = this.#pressed;
    this.#pressed = buttons.map(({ pressed }) => pressed);
    const justPressed = (/** @type {number} */ button) => this.#pressed[button] && !before[button];
    if (justPressed(LEFT_BUMPER)) this.#actions.cycleStyle(-1);
    if (justPressed(RIGHT_BUMPER)) this.#actions.cycleStyle(1);
    if (justPressed(START)) this.#actions.togglePause();
    if (justPressed(BACK)) this.#actions.reset();
    const pull = (buttons[RIGHT_TRIGGER]?.value ?? 0) - (buttons[LEFT_TRIGGER]?.value ?? 0);
    if (pull)
      this.#actions.rotateCamera(
        ROTATE_SPEED * pull * Math.min(Math.max(now - this.#polledAt, 0), 0.1),
      );
    this.#polledAt = now;
  }
}

/**
 * Applies the dead zone, and rounds the angle and the tilt to their steps.
 * @param {Stick} stick
 * @returns {Stick}
 */
function quantize([right, ahead]) {
  const tilt = Math.min(Math.hypot(right, ahead), 1);
  if (tilt < DEAD_ZONE) return [0, 0];
  const length = TILT_STEP * Math.ceil(tilt / TILT_STEP - 0.25);
  const angle = ANGLE_STEP * Math.round(Math.atan2(right, ahead) / ANGLE_STEP);
  return [length * Math.sin(angle), length * Math.cos(angle)];
}
