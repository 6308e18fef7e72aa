/** The toolbar and its shortcuts, the speed slider, the visitor's name and the debug timings. */

import { byId, element, setText } from "./dom.js";

/** @import { StreamBuffer } from "../client/buffer.js" */
/** @import { Room } from "../client/room.js" */
/** @import { PlanView } from "../scene/overlays.js" */

/**
 * @typedef {object} Actions
 * @property {() => void} toggleDraw
 * @property {() => void} toggleRecord
 * @property {() => void} toggleCrowd
 * @property {() => void} toggleDebug
 * @property {() => void} takeOff
 * @property {(speed: number | null) => void} setSpeed In m/s, or null for the style's own pace.
 * @property {(name: string) => void} rename
 * @property {(right: number) => void} rotateCamera
 * @property {(factor: number) => void} zoomCamera
 */

const ROTATE_STEP = 22; // pixels for each press
const ZOOM_STEP = 1.1;
const DEFAULT_TOP_SPEED = 2.4; // m/s, for a model that has not been measured

/** Binds the tools' buttons and shortcuts to actions. */
export class Toolbar {
  #actions;
  /** @type {Record<string, () => void>} By `KeyboardEvent.code`. */
  #shortcuts;
  #slider = /** @type {HTMLInputElement} */ (byId("speed"));
  #topSpeed = Infinity;
  #nameField = /** @type {HTMLInputElement} */ (byId("name"));

  /** @param {Actions} actions */
  constructor(actions) {
    this.#actions = actions;
    const slider = this.#slider;
    slider.oninput = () => this.#applySpeed();
    slider.onpointerup = () => slider.blur(); // or it would keep the arrow keys
    this.#nameField.onchange = () => actions.rename(this.#nameField.value);
    this.#nameField.onkeydown = ({ key, isComposing }) => {
      if (["Enter", "Escape"].includes(key) && !isComposing) this.#nameField.blur();
    };
    byId("help").onclick = () => /** @type {HTMLDialogElement} */ (byId("help-dialog")).showModal();
    this.#shortcuts = {
      Minus: () => (slider.stepDown(), this.#applySpeed()),
      Equal: () => (slider.stepUp(), this.#applySpeed()),
      BracketLeft: () => actions.rotateCamera(-ROTATE_STEP),
      BracketRight: () => actions.rotateCamera(ROTATE_STEP),
      Comma: () => actions.zoomCamera(ZOOM_STEP),
      Period: () => actions.zoomCamera(1 / ZOOM_STEP),
    };
    byId("take-off").onclick = actions.takeOff;
    byId("draw").onclick = actions.toggleDraw;
    byId("record").onclick = actions.toggleRecord;
    byId("crowd").onclick = actions.toggleCrowd;
    byId("debug").onclick = actions.toggleDebug;
    for (const key of byId("tools").querySelectorAll("kbd")) {
      this.#shortcuts[key.dataset.code ?? ""] = () => key.closest("button")?.click();
    }
  }

  /**
   * Makes the speed slider end at a speed in m/s. Its last step may be shorter than the others.
   * @param {number} [topSpeed]
   */
  setTopSpeed(topSpeed = DEFAULT_TOP_SPEED) {
    const step = Number(this.#slider.step);
    this.#topSpeed = topSpeed;
    this.#slider.max = (step * Math.ceil(topSpeed / step)).toFixed(1);
    this.#applySpeed();
  }

  /** @param {number | null} speed In m/s, or null for the style's own pace. */
  setSpeed(speed) {
    const step = Number(this.#slider.step);
    this.#slider.valueAsNumber = step * Math.ceil((speed ?? 0) / step - 1e-6);
    this.#applySpeed();
  }

  /**
   * Runs the tool whose shortcut this is.
   * @param {string} code
   * @param {boolean} repeat A letter that is held down switches its tool only once.
   * @returns {boolean} Whether it is a tool's key.
   */
  pressKey(code, repeat) {
    if (!(repeat && code.startsWith("Key"))) this.#shortcuts[code]?.();
    return code in this.#shortcuts;
  }

  /**
   * Shows which tools are on, and who is in the room.
   * @param {{draw: boolean, crowd: boolean, debug: boolean}} pressed
   * @param {Room} room
   */
  update(pressed, room) {
    for (const [id, isOn] of Object.entries(pressed)) byId(id).ariaPressed = String(isOn);
    document.body.classList.toggle("drawing", pressed.draw);

    const others = room.visitors.length;
    byId("room").hidden &&= !(room.isOpen || room.refusal);
    if (document.activeElement !== this.#nameField) this.#nameField.value = room.name;
    const occupancy = others ? `With ${others} other${others > 1 ? "s" : ""}` : "Alone in the room";
    setText("occupancy", room.isOpen ? occupancy : room.refusal || "Not in the room");
  }

  /**
   * @param {PlanView | null} plan Null hides the panel.
   * @param {StreamBuffer | null} buffer Null in a replay.
   */
  showTimings(plan, buffer) {
    byId("timings").hidden = !plan;
    if (!plan) return;
    const rows = Object.entries(plan.milliseconds).map(([stage, ms]) => [
      stage,
      `${ms.toFixed(1)} ms`,
    ]);
    rows.push(["frame", `${plan.frame} of ${plan.length}`]);
    if (buffer) rows.push(["lead", `${buffer.lead} frames`], ["underruns", `${buffer.underruns}`]);
    byId("timings").replaceChildren(
      ...rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
    );
  }

  /** The slider's left end stands for the style's own pace. A speed of zero would stand still. */
  #applySpeed() {
    const speed = Math.min(this.#slider.valueAsNumber, this.#topSpeed) || null;
    this.#slider.ariaValueText = speed ? `${speed.toFixed(2).replace(/0$/, "")} m/s` : "Own pace";
    setText("pace", this.#slider.ariaValueText);
    this.#actions.setSpeed(speed);
  }
}
