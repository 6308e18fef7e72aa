/** The tools down the side, the speed, and the name: their buttons, their keys and their state. */

import { byId, element, setText } from "./dom.js";

/** @import { StreamBuffer } from "./buffer.js" */
/** @import { Room } from "./room.js" */

/**
 * @typedef {object} Listener
 * @property {() => void} draw
 * @property {() => void} record
 * @property {() => void} crowd
 * @property {() => void} debug
 * @property {(speed: number) => void} speed
 * @property {(name: string) => void} rename
 * @property {(right: number) => void} swing
 * @property {(factor: number) => void} zoom
 */

const SWING = 22; // pixels for each press
const ZOOM = 1.1;

export class Tools {
  /** @type {Record<string, () => void>} */
  #keys;
  #name = /** @type {HTMLInputElement} */ (byId("name"));
  /** @type {Record<string, number>} Of the last plan that the networks made. */
  #milliseconds = {};

  /** @param {Listener} listener */
  constructor(listener) {
    const speed = /** @type {HTMLInputElement} */ (byId("speed"));
    const report = () => {
      const pace = speed.valueAsNumber;
      speed.ariaValueText = pace ? `${pace.toFixed(1)} m/s` : "Own pace";
      setText("pace", speed.ariaValueText);
      listener.speed(pace);
    };
    speed.value = "0"; // a browser may have restored it
    speed.oninput = report;
    speed.onpointerup = () => speed.blur(); // or it would keep the arrow keys
    this.#name.onchange = () => {
      listener.rename(this.#name.value);
      this.#name.blur();
    };
    byId("help").onclick = () => /** @type {HTMLDialogElement} */ (byId("manual")).showModal();
    this.#keys = {
      Minus: () => (speed.stepDown(), report()),
      Equal: () => (speed.stepUp(), report()),
      BracketLeft: () => listener.swing(-SWING),
      BracketRight: () => listener.swing(SWING),
      Comma: () => listener.zoom(ZOOM),
      Period: () => listener.zoom(1 / ZOOM),
    };
    for (const id of /** @type {const} */ (["draw", "record", "crowd", "debug"])) {
      byId(id).onclick = listener[id];
    }
    for (const key of byId("tools").querySelectorAll("kbd")) {
      this.#keys[key.dataset.code ?? ""] = () => key.closest("button")?.click();
    }
  }

  /**
   * @param {string} code
   * @param {boolean} repeat A letter that is held down switches its tool only once.
   * @returns {boolean} Whether it is a tool's key.
   */
  press(code, repeat) {
    if (!(repeat && code.startsWith("Key"))) this.#keys[code]?.();
    return code in this.#keys;
  }

  /**
   * @param {{draw: boolean, crowd: boolean, debug: boolean}} pressed
   * @param {Room} room
   * @param {StreamBuffer | null} buffer
   */
  show(pressed, room, buffer) {
    for (const [id, isOn] of Object.entries(pressed)) byId(id).ariaPressed = String(isOn);
    document.body.classList.toggle("drawing", pressed.draw);

    const others = room.visitors.length;
    byId("room").hidden &&= !(room.isOpen || room.refusal);
    if (document.activeElement !== this.#name) this.#name.value = room.name;
    const company = others ? `With ${others} other${others > 1 ? "s" : ""}` : "Alone in the room";
    setText("company", room.isOpen ? company : room.refusal || "Not in the room");

    byId("timings").hidden = !pressed.debug;
    if (!buffer || !pressed.debug) return;
    if (Object.keys(buffer.chunk.milliseconds).length)
      this.#milliseconds = buffer.chunk.milliseconds;
    const { start, qpos } = buffer.playing;
    const rows = [
      ...Object.entries(this.#milliseconds).map(([stage, ms]) => [stage, `${ms.toFixed(1)} ms`]),
      ["frame", `${buffer.playhead - start} of ${qpos.length}`],
      ["lead", `${buffer.lead} frames`],
      ["underruns", String(buffer.underruns)],
    ];
    byId("timings").replaceChildren(
      ...rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
    );
  }
}
