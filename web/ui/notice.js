/** Messages to the visitor. Several can show at once, and each goes by itself or at a click. */

import { byId, element } from "./dom.js";

const MIN_SECONDS = 6;
const CHARACTERS_PER_SECOND = 15; // an unhurried reading speed

/**
 * Shows a message for long enough to read it and those above it.
 * @param {string} message
 * @param {{label: string, run: () => void}} [offer] A button beside it.
 */
export function showNotice(message, offer) {
  const list = byId("notice");
  const notice = element("p", { className: "panel", onclick: () => notice.remove() }, message);
  if (offer) notice.append(element("button", { onclick: offer.run }, offer.label));
  [...list.children].find((each) => each.textContent === notice.textContent)?.remove();
  list.append(notice);
  const seconds = (list.textContent ?? "").length / CHARACTERS_PER_SECOND;
  setTimeout(() => notice.remove(), 1000 * Math.max(MIN_SECONDS, seconds));
}

/**
 * Shows a progress bar, and the seconds that have passed, until some work has ended.
 * @template Result
 * @param {string} label
 * @param {Promise<Result>} work
 */
export async function withProgress(label, work) {
  const clock = element("span", { ariaHidden: "true" });
  const notice = element("p", { className: "panel" }, `${label}… `, clock, element("progress"));
  const start = Date.now();
  const timer = setInterval(() => {
    clock.textContent = `${Math.round((Date.now() - start) / 1000)} s`;
  }, 1000);
  byId("notice").append(notice);
  try {
    return await work;
  } finally {
    clearInterval(timer);
    notice.remove();
  }
}

/**
 * Shows why some work failed, if it does.
 * @param {Promise<unknown>} work
 * @param {string} [subject] Such as a file's name.
 */
export async function reportFailure(work, subject = "") {
  await work.catch(({ message }) => showNotice(subject ? `${subject}: ${message}` : message));
}
