/** The panel of styles and actions: the server's, and the clips that the visitor has added. */

import { assignStyleKeys, letterCode } from "../input/keyboard.js";
import { byId, element, labelKeys } from "./dom.js";

/** @import { Action, Style } from "../client/index.js" */
/** @import { KeyedStyle } from "../input/keyboard.js" */
/** @import { Blend } from "../input/steering.js" */

/**
 * @typedef {object} Actions
 * @property {(name: string) => void} setStyle
 * @property {(blend: Blend) => void} setBlend
 * @property {(name: string) => void} playAction
 * @property {(name: string) => void} removeClip
 *
 * @typedef {{styles?: Style[], clips?: string[], builtIn?: Action[]}} Lists
 */

/** Makes a button for each style and each action. */
export class Library {
  /** @type {KeyedStyle[]} Those that a visitor can choose. */
  styles = [];
  /** @type {string[]} The names of the session's clips. */
  clips = [];
  /** @type {Action[]} */
  builtIn = [];

  #actions;
  /** @type {Style[]} */
  #serverStyles = [];
  #shown = "";
  #blend = /** @type {HTMLSelectElement} */ (byId("blend"));
  #weight = /** @type {HTMLInputElement} */ (byId("blend-weight"));

  /** @param {Actions} actions */
  constructor(actions) {
    this.#actions = actions;
    byId("blending").onchange = ({ target }) => {
      const { value: blend } = this.#blend;
      actions.setBlend(blend ? { blend, blend_weight: this.#weight.valueAsNumber } : {});
      if (target === this.#blend) this.#blend.blur(); // or letters would choose from it
    };
    this.#weight.onpointerup = () => this.#weight.blur();
    // On a small screen the panel is one row, which this button unfolds.
    const unfold = byId("unfold");
    byId("library").onclick = ({ target }) => {
      if (!(target instanceof Element) || !target.closest("button")) return;
      unfold.ariaExpanded = String(unfold.contains(target) && unfold.ariaExpanded !== "true");
      this.#scrollToShown();
    };
  }

  /** @param {Lists} changed Those that have changed. */
  list({ styles = this.#serverStyles, clips = this.clips, builtIn = this.builtIn }) {
    [this.#serverStyles, this.clips, this.builtIn, this.#shown] = [styles, clips, builtIn, ""];
    const own = clips.map((name) => ({ name, key: "", description: "Your clip" }));
    this.styles = assignStyleKeys([...styles, ...own]);
    byId("styles").replaceChildren(...this.styles.map((style) => this.#styleButton(style)));
    byId("actions").replaceChildren(
      ...clips.map((name) => this.#clipButtons(name)),
      ...builtIn.map((action) => this.#actionButton(action)),
    );
    byId("action-keys").replaceChildren(
      ...builtIn.map(({ name, key, description }) =>
        element("li", { title: description }, keyLabel(letterCode(key)), nameLabel(name)),
      ),
    );
    const options = [...byId("styles").querySelectorAll("button")].map(({ value, lastChild }) =>
      element("option", { value }, `Blend: ${lastChild?.textContent}`),
    );
    this.#blend.replaceChildren(element("option", { value: "" }, "No blend"), ...options);
    labelKeys();
  }

  /**
   * The name of the style that lies some steps from another in the list.
   * @param {string} name
   * @param {number} steps
   */
  neighbour(name, steps) {
    const index = this.styles.findIndex((style) => style.name === name);
    return this.styles.at((index + steps) % this.styles.length)?.name ?? name;
  }

  /** @param {{style: string, blend: Blend}} chosen */
  show({ style, blend: { blend = "", blend_weight } }) {
    if (document.activeElement !== this.#blend) this.#blend.value = blend;
    if (this.#weight.hidden && blend_weight) this.#weight.valueAsNumber = blend_weight;
    this.#weight.hidden = !blend;
    if (style === this.#shown) return;
    this.#shown = style;
    for (const button of byId("styles").querySelectorAll("button")) {
      button.ariaPressed = String(button.value === style);
    }
    this.#scrollToShown();
  }

  #scrollToShown() {
    const button = byId("styles").querySelector("[aria-pressed=true]");
    // In a frame, this would scroll the host's page too.
    if (parent === window) button?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @param {KeyedStyle} style */
  #styleButton(style) {
    const { name, description, code } = style;
    const label = this.clips.includes(name) ? nameLabel(name) : styleLabel(style, this.styles);
    const onclick = () => this.#actions.setStyle(name);
    const button = element("button", { value: name, title: `${name}: ${description}`, onclick });
    button.append(keyLabel(code), element("span", {}, label));
    return button;
  }

  /** @param {Action} action */
  #actionButton({ name, key, description }) {
    const properties = { value: name, title: description, onclick: () => this.#actions.playAction(name) };
    const label = element("span", {}, nameLabel(name));
    return element("button", properties, keyLabel(letterCode(key)), label);
  }

  /** @param {string} name */
  #clipButtons(name) {
    const play = () => this.#actions.playAction(name);
    const title = `Remove ${nameLabel(name)}`;
    const remove = () => this.#actions.removeClip(name);
    return element(
      "div",
      {},
      element(
        "button",
        { value: name, title: "Play it once", onclick: play },
        element("span", {}, nameLabel(name)),
      ),
      element("button", { className: "remove", title, ariaLabel: title, onclick: remove }, "×"),
    );
  }
}

/** @param {string} code */
function keyLabel(code) {
  const key = element("kbd", {}, code.slice(-1));
  key.dataset.code = code;
  return key;
}

/**
 * "Slow dance" for `slow_dance`.
 * @param {string} name
 */
export function nameLabel(name) {
  return name.replaceAll("_", " ").replace(/^./u, (first) => first.toUpperCase());
}

/**
 * "Zombie" for `walk_zombie`, as most styles are walks. Styles whose names then read the same go by
 * the first word of their descriptions.
 * @param {Style} style
 * @param {Style[]} styles
 */
function styleLabel(style, styles) {
  /** @type {((style: Style) => string)[]} */
  const ways = [
    ({ name }) => name.replace(/^walk_(?=\D)|(?<=.)_walk$/, ""),
    ({ description }) => description.match(/^\p{L}{4,}/u)?.[0] ?? "",
  ];
  const distinct = ways.find(
    (way) => way(style) && styles.every((other) => other === style || way(other) !== way(style)),
  );
  return nameLabel(distinct?.(style) ?? style.name);
}
