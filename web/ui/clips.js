/** Uploads the clips that are dropped on the page or opened, and offers each as an action. */

import { byId, element, setText } from "./dom.js";
import { styleLabel } from "./hud.js";
import { showNotice } from "./notice.js";

/** @import { Api, Credentials, Model } from "../client/api.js" */
/** @import { Goal } from "../client/wire.js" */

/**
 * @typedef {object} Listener
 * @property {() => Credentials | null} session
 * @property {(name: string) => boolean} isServerStyle
 * @property {(name: string) => void} onAdded
 * @property {(goal: Goal) => void} setGoal
 */

const MEBIBYTE = 2 ** 20;
const MAX_NAME_LENGTH = 32;

/** Handles the file picker, dropped files and the action buttons. */
export class ClipPanel {
  #api;
  #listener;
  #maxBytes = Infinity;

  /**
   * @param {Api} api
   * @param {Listener} listener
   */
  constructor(api, listener) {
    this.#api = api;
    this.#listener = listener;
    const picker = /** @type {HTMLInputElement} */ (byId("file"));
    byId("open").onclick = () => picker.click();
    picker.onchange = () => this.#upload([...(picker.files ?? [])]).then(() => (picker.value = ""));
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
      addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        document.body.classList.toggle("dropping", type === "dragover");
        if (type === "drop") this.#upload([...event.dataTransfer.files]);
      });
    }
  }

  /**
   * Applies the server's limits, and states them in the help.
   * @param {Model["limits"]} limits
   */
  setLimits({ clip_bytes, clip_seconds }) {
    this.#maxBytes = clip_bytes;
    setText(
      "clip-limits",
      ` (up to ${clip_bytes / MEBIBYTE} MiB; the first ${clip_seconds} s are kept)`,
    );
  }

  /**
   * Makes a button for each clip, which plays it once.
   * @param {string[]} names
   */
  setActions(names) {
    const buttons = names.map((name) => {
      // A new seed makes the same action a new command, so that it plays again.
      const onclick = () => this.#listener.setGoal({ action: name, seed: Date.now() % 2 ** 31 });
      return element(
        "button",
        { value: name, title: "Play it once", onclick },
        element("span", {}, styleLabel(name)),
      );
    });
    byId("actions").replaceChildren(...buttons);
  }

  /** @param {File[]} files */
  async #upload(files) {
    for (const file of files) {
      try {
        const session = this.#listener.session();
        if (!session) throw new Error("There is no session yet.");
        if (!/\.(bvh|glb)$/i.test(file.name)) throw new Error("Give a BVH or a GLB file.");
        if (file.size > this.#maxBytes) {
          throw new Error(`A file is at most ${this.#maxBytes / MEBIBYTE} MiB.`);
        }
        showNotice(`Fitting ${file.name} to the robot…`);
        const { name, notes } = await this.#api.addClip(session, this.#clipName(file), file);
        showNotice(`${[`${styleLabel(name)} is now a style and an action`, ...notes].join("; ")}.`);
        this.#listener.onAdded(name);
      } catch (error) {
        showNotice(`${file.name}: ${/** @type {Error} */ (error).message}`);
      }
    }
  }

  /**
   * A style name made of the file's name: lower-case ASCII words, joined by underscores.
   * @param {File} file
   */
  #clipName(file) {
    const letters = file.name.slice(0, -4).toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");
    const words = letters.match(/[a-z0-9]+/g)?.join("_") ?? "clip";
    // Files whose names differ only in dropped characters must not replace each other.
    const lossless = words.length <= MAX_NAME_LENGTH && !/[^\p{ASCII}\s\p{P}]/u.test(letters);
    const name = lossless ? words : `${words.slice(0, MAX_NAME_LENGTH - 5)}_${shortHash(letters)}`;
    return this.#listener.isServerStyle(name) ? `my_${name}` : name;
  }
}

/**
 * A hash of up to four letters and digits.
 * @param {string} text
 */
function shortHash(text) {
  const codes = [...text].map((letter) => letter.codePointAt(0) ?? 0);
  return codes.reduce((sum, code) => (8191 * sum + code) % 36 ** 4, 0).toString(36);
}
