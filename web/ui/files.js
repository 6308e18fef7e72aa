/** The files that are dropped on the page or opened: clips to walk like, and characters to wear. */

import { byId, element, setText } from "./dom.js";
import { nameLabel } from "./library.js";
import { reportFailure, showNotice, withProgress } from "./notice.js";

/** @import { Api, Model } from "../client/api.js" */
/** @import { Credentials } from "../client/index.js" */

/**
 * @typedef {object} Listener
 * @property {() => Credentials | null} session
 * @property {(name: string) => void} onClip A clip was added to the session.
 * @property {(file: File) => Promise<void>} wear
 *
 * @typedef {{name: string, seconds: number, id: string}} Animation `id` names it to the server.
 */

const MEBIBYTE = 2 ** 20;
const MAX_NAME_LENGTH = 32;
const GLB_HEADER_BYTES = 20;

/** Handles the file picker and dropped files, one at a time. */
export class Files {
  #api;
  #listener;
  #maxClipBytes = Infinity;
  #queue = Promise.resolve();

  /**
   * @param {Api} api
   * @param {Listener} listener
   */
  constructor(api, listener) {
    this.#api = api;
    this.#listener = listener;
    const picker = /** @type {HTMLInputElement} */ (byId("file"));
    byId("open").onclick = () => picker.click();
    picker.onchange = () => {
      this.#enqueue(picker.files);
      picker.value = "";
    };
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
      addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        document.body.classList.toggle("dropping", type === "dragover");
        if (type === "drop") this.#enqueue(event.dataTransfer.files);
      });
    }
  }

  /**
   * Applies the server's limits, and states them in the help.
   * @param {Model["limits"]} limits
   */
  setLimits({ clip_bytes, clip_seconds }) {
    this.#maxClipBytes = clip_bytes;
    setText(
      "clip-limits",
      `Up to ${clip_bytes / MEBIBYTE} MiB; the first ${clip_seconds} s count.`,
    );
  }

  /** @param {FileList | null} files */
  #enqueue(files) {
    for (const file of files ?? []) {
      this.#queue = this.#queue.then(() => reportFailure(this.#open(file), file.name));
    }
  }

  /** @param {File} file */
  async #open(file) {
    const stem = file.name.replace(/\.\w+$/, "");
    if (/\.(bvh|vrma)$/i.test(file.name)) return this.#addClip(file, stem);
    if (!/\.(glb|vrm)$/i.test(file.name)) throw new Error("Give a BVH, a GLB or a VRM file.");
    const { animations, hasMeshes } = await describeGlb(file);
    if (!animations.length) return this.#listener.wear(file);
    if (animations.length === 1 && !hasMeshes) return this.#addClip(file, stem, "", true);
    const choice = await choose(file, animations);
    if (choice === "wear") return this.#listener.wear(file);
    if (choice)
      await this.#addClip(file, (animations.length > 1 && choice.name) || stem, choice.id);
  }

  /**
   * @param {File} file
   * @param {string} title
   * @param {string} [animation]
   */
  async #addClip(file, title, animation = "", offerToWear = false) {
    const run = () => reportFailure(this.#listener.wear(file), file.name);
    if (offerToWear) showNotice(`${file.name} has a skeleton.`, { label: "Wear it", run });
    const session = this.#listener.session();
    if (!session) throw new Error("There is no session yet.");
    if (file.size > this.#maxClipBytes) {
      throw new Error(`A clip's file is at most ${this.#maxClipBytes / MEBIBYTE} MiB.`);
    }
    const upload = this.#api.addClip(session, clipName(title), file, animation);
    const { name, notes } = await withProgress(`Fitting ${file.name} to the robot`, upload);
    const outcome = `${file.name} is now the style and the action ${nameLabel(name)}`;
    showNotice(`${[outcome, ...notes].join("; ")}.`);
    this.#listener.onClip(name);
  }
}

/**
 * Lower-case words of any script, joined by underscores.
 * @param {string} title
 */
function clipName(title) {
  const words = title.toLowerCase().match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? ["clip"];
  return [...words.join("_").normalize()].slice(0, MAX_NAME_LENGTH).join("");
}

/**
 * What a GLB holds, from its JSON alone. Throws if it is not a GLB.
 * @param {Blob} file
 * @returns {Promise<{animations: Animation[], hasMeshes: boolean}>}
 */
async function describeGlb(file) {
  try {
    const header = new DataView(await file.slice(0, GLB_HEADER_BYTES).arrayBuffer());
    const json = file.slice(GLB_HEADER_BYTES, GLB_HEADER_BYTES + header.getUint32(12, true));
    /**
     * @type {{animations?: {name?: string, samplers: {input: number}[]}[],
     *   accessors: {min?: number[], max?: number[]}[], meshes?: object[]}}
     */
    const { animations = [], accessors, meshes = [] } = JSON.parse(await json.text());
    const described = animations.map(({ name = "", samplers }, index) => {
      const times = samplers.flatMap(({ input }) => [accessors[input].min, accessors[input].max]);
      const ends = times.map((time) => time?.[0] ?? 0);
      const isUnique = name && animations.filter((other) => other.name === name).length === 1;
      const seconds = Math.max(...ends) - Math.min(...ends);
      return { name: String(name), seconds, id: isUnique ? name : String(index) };
    });
    return { animations: described, hasMeshes: meshes.length > 0 };
  } catch {
    throw new Error("It is damaged, or is not what its name says.");
  }
}

/**
 * Asks whether to wear a GLB or to use one of its animations.
 * @param {File} file
 * @param {Animation[]} animations
 * @returns {Promise<Animation | "wear" | undefined>} Undefined if the visitor cancels.
 */
async function choose(file, animations) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("choice"));
  const buttons = animations.map(({ name, seconds }, index) =>
    element(
      "button",
      { value: String(index) },
      element("span", {}, name || `Animation ${index + 1}`),
      element("small", {}, `${seconds.toFixed(1)} s`),
    ),
  );
  setText("choice-title", file.name);
  byId("animations").replaceChildren(...buttons);
  dialog.returnValue = "";
  dialog.showModal();
  // A form's submit event comes at once, and a dialog's close event only with the next drawing.
  /** @type {string} */
  const value = await new Promise((resolve) => {
    dialog.onsubmit = ({ submitter }) => setTimeout(resolve, 0, submitter?.getAttribute("value"));
    dialog.oncancel = () => setTimeout(resolve, 0, "");
  });
  return value === "wear" ? value : animations[Number.parseInt(value)];
}
