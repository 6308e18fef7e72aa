/** The names above the other visitors' robots. They are DOM text, laid over the canvas. */

import { byId, element } from "./dom.js";

/** @import { Visitor } from "../client/room.js" */
/** @import { View } from "../scene/view.js" */

const HEIGHT = 0.62; // m above the pelvis

/**
 * Puts one tag above each visitor, as the view's camera sees them.
 * @param {Visitor[]} visitors
 * @param {View} view
 */
export function showNameTags(visitors, view) {
  const tags = byId("tags");
  while (tags.children.length > visitors.length) tags.lastChild?.remove();
  visitors.forEach(({ name, qpos }, index) => {
    const tag = /** @type {HTMLElement} */ (
      tags.children[index] ?? tags.appendChild(element("bdi"))
    );
    const { x, y, z } = view.projectAbove(qpos, HEIGHT);
    if (tag.textContent !== name) tag.textContent = name;
    tag.hidden = Math.abs(z) > 1;
    tag.style.left = `${50 + 50 * x}%`;
    tag.style.top = `${50 - 50 * y}%`;
  });
}
