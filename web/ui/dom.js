/** Helpers for building the page. Strings always become text, never HTML. */

/**
 * Creates an element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 */
export function element(tag, properties = {}, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

/**
 * The element with an id. Throws if the page has none.
 * @param {string} id
 */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no #${id}.`);
  return found;
}

/**
 * Sets an element's text if it differs, so that a screen reader does not repeat it.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  const target = byId(id);
  if (target.textContent !== text) target.textContent = text;
}

/** Relabels the letter keys for the visitor's keyboard layout, if the browser reports it. */
export async function labelKeys() {
  const { keyboard } = /** @type {{keyboard?: {getLayoutMap(): Promise<Map<string, string>>}}} */ (
    navigator
  );
  const layout = await keyboard?.getLayoutMap().catch(() => null);
  for (const key of document.querySelectorAll("kbd")) {
    const letter = key.dataset.code?.startsWith("Key") && layout?.get(key.dataset.code);
    if (letter) key.textContent = letter.toUpperCase();
  }
}
