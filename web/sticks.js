/** The analogue controls: a gamepad, and a stick on the screen for a thumb. */

import { byId } from "./dom.js";

/** @import { Stick } from "./steering.js" */

/**
 * @typedef {object} Listener
 * @property {(move: Stick, face: Stick) => void} held
 * @property {(step: number) => void} nextStyle
 * @property {(right: number) => void} swing Pixels, as if the picture were dragged.
 * @property {() => void} pause
 * @property {() => void} reset
 */

const DEAD_ZONE = 0.2;
const ANGLE_STEP = Math.PI / 16; // rad; a stick moves in steps, since each change costs a plan
const TILT_STEP = 0.2;
const INTERVAL = 1 / 8; // s between changes, other than a start or a stop
const SWING = 400; // pixels a second
// The buttons of the standard gamepad.
const [LEFT_BUMPER, RIGHT_BUMPER, LEFT_TRIGGER, RIGHT_TRIGGER, BACK, START] = [4, 5, 6, 7, 8, 9];

export class Sticks {
  #listener;
  /** @type {Stick} */
  #thumb = [0, 0];
  /** @type {boolean[]} */
  #pressed = [];
  #reported = [0, 0, 0, 0];
  #reportedAt = -Infinity;
  #polledAt = Infinity;

  /** @param {Listener} listener */
  constructor(listener) {
    this.#listener = listener;
    const pad = byId("joystick");
    const knob = /** @type {HTMLElement} */ (pad.firstElementChild);
    /** @param {Stick} stick */
    const tilt = ([right, ahead]) => {
      const reach = Math.max(Math.hypot(right, ahead), 1);
      this.#thumb = [right / reach, ahead / reach];
      knob.style.translate = `${66 * this.#thumb[0]}% ${-66 * this.#thumb[1]}%`;
    };
    pad.onpointerdown = pad.onpointermove = ({ type, pointerId, clientX, clientY }) => {
      if (type === "pointerdown") pad.setPointerCapture(pointerId);
      if (!pad.hasPointerCapture(pointerId)) return;
      const { x, y, width } = pad.getBoundingClientRect();
      tilt([3 * ((clientX - x) / width - 0.5), 3 * (0.5 - (clientY - y) / width)]);
    };
    pad.addEventListener("lostpointercapture", () => tilt([0, 0]));
  }

  /** @param {number} now Seconds. */
  poll(now) {
    const gamepad = navigator.getGamepads?.().find((each) => each?.connected);
    const [x = 0, y = 0, faceX = 0, faceY = 0] = gamepad?.axes ?? [];
    const move = stepped(this.#thumb.some(Boolean) ? this.#thumb : [x, -y]);
    const face = stepped([faceX, -faceY]);
    const sticks = [...move, ...face];
    const sudden = sticks.some(Boolean) !== this.#reported.some(Boolean);
    const changed = sticks.some((value, index) => value !== this.#reported[index]);
    if (changed && (sudden || now - this.#reportedAt >= INTERVAL)) {
      [this.#reported, this.#reportedAt] = [sticks, now];
      this.#listener.held(move, face);
    }

    const buttons = gamepad?.buttons ?? [];
    const before = this.#pressed;
    this.#pressed = buttons.map(({ pressed }) => pressed);
    const struck = (/** @type {number} */ button) => this.#pressed[button] && !before[button];
    if (struck(LEFT_BUMPER)) this.#listener.nextStyle(-1);
    if (struck(RIGHT_BUMPER)) this.#listener.nextStyle(1);
    if (struck(START)) this.#listener.pause();
    if (struck(BACK)) this.#listener.reset();
    const pull = (buttons[RIGHT_TRIGGER]?.value ?? 0) - (buttons[LEFT_TRIGGER]?.value ?? 0);
    if (pull) this.#listener.swing(SWING * pull * Math.min(Math.max(now - this.#polledAt, 0), 0.1));
    this.#polledAt = now;
  }
}

/**
 * @param {Stick} stick
 * @returns {Stick}
 */
function stepped([right, ahead]) {
  const tilt = Math.min(Math.hypot(right, ahead), 1);
  if (tilt < DEAD_ZONE) return [0, 0];
  const length = TILT_STEP * Math.ceil(tilt / TILT_STEP - 0.25);
  const angle = ANGLE_STEP * Math.round(Math.atan2(right, ahead) / ANGLE_STEP);
  return [length * Math.sin(angle), length * Math.cos(angle)];
}
