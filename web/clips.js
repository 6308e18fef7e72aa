/** Files that are dropped on the page or opened, and the buttons that play actions. */

import { byId, element, setText } from "./dom.js";
import { label } from "./hud.js";

/** @import { Api, Credentials, Model } from "./api.js" */

/**
 * @typedef {object} Listener
 * @property {() => Credentials | null} session
 * @property {(name: string) => boolean} isTaken By a style of the server's.
 * @property {(name: string) => void} added
 * @property {(name: string) => void} act
 * @property {(message: string) => void} noticed
 */

const MEBIBYTE = 2 ** 20;
const MAX_NAME = 32;

export class Clips {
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
    picker.onchange = () => this.#add([...(picker.files ?? [])]).then(() => (picker.value = ""));
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
      addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        document.body.classList.toggle("dropping", type === "dragover");
        if (type === "drop") this.#add([...event.dataTransfer.files]);
      });
    }
  }

  /** @param {Model["limits"]} limits */
  limit({ clip_bytes, clip_seconds }) {
    this.#maxBytes = clip_bytes;
    setText(
      "clip-limits",
      ` (up to ${clip_bytes / MEBIBYTE} MiB; the first ${clip_seconds} s are kept)`,
    );
  }

  /** @param {string[]} names */
  offerActions(names) {
    const buttons = names.map((name) => {
      const onclick = () => this.#listener.act(name);
      return element(
        "button",
        { value: name, title: "Play it once", onclick },
        element("span", {}, label(name)),
      );
    });
    byId("actions").replaceChildren(...buttons);
  }

  /** @param {File[]} files */
  async #add(files) {
    const { noticed } = this.#listener;
    for (const file of files) {
      try {
        const session = this.#listener.session();
        if (!session) throw new Error("There is no session yet.");
        if (!/\.(bvh|glb)$/i.test(file.name)) throw new Error("Give a BVH or a GLB file.");
        if (file.size > this.#maxBytes) {
          throw new Error(`A file is at most ${this.#maxBytes / MEBIBYTE} MiB.`);
        }
        noticed(`Fitting ${file.name} to the robot…`);
        const { name, notes } = await this.#api.addClip(session, this.#nameOf(file), file);
        const cut = notes.find((note) => note.startsWith("only"));
        noticed(`${label(name)} is now a style and an action${cut ? `; ${cut}` : ""}.`);
        this.#listener.added(name);
      } catch (error) {
        noticed(`${file.name}: ${/** @type {Error} */ (error).message}`);
      }
    }
  }

  /** @param {File} file */
  #nameOf(file) {
    const letters = file.name.slice(0, -4).toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");
    const words = letters.match(/[a-z0-9]+/g)?.join("_") ?? "clip";
    // Files whose names differ only in what is left out must not replace each other.
    const whole = words.length <= MAX_NAME && !/[^\p{ASCII}\s\p{P}]/u.test(letters);
    const name = whole ? words : `${words.slice(0, MAX_NAME - 5)}_${digest(letters)}`;
    return this.#listener.isTaken(name) ? `my_${name}` : name;
  }
}

/**
 * Up to four letters and digits that tell one text from another.
 * @param {string} text
 */
function digest(text) {
  const codes = [...text].map((letter) => letter.codePointAt(0) ?? 0);
  return codes.reduce((sum, code) => (8191 * sum + code) % 36 ** 4, 0).toString(36);
}
