/** Short messages to the visitor, which disappear by themselves. */

import { setText } from "./dom.js";

const MIN_SECONDS = 6;
const CHARACTERS_PER_SECOND = 15; // an unhurried reading speed

let timer = 0;

/**
 * Shows a message in place of the last one, for long enough to read it.
 * @param {string} message
 */
export function showNotice(message) {
  setText("notice", message);
  clearTimeout(timer);
  const seconds = Math.max(MIN_SECONDS, message.length / CHARACTERS_PER_SECOND);
  timer = setTimeout(() => setText("notice", ""), 1000 * seconds);
}
