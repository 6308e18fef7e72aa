/** The options in the page's address: `?engine=`, `?room=` and `#key=`. */

const MAX_ROOM_NAME = 64; // characters
const query = new URLSearchParams(location.search);

/** The engine for this tab's session, or null for the server's default. */
export const ENGINE = query.get("engine");
export const ROOM = [...(query.get("room") ?? "")].slice(0, MAX_ROOM_NAME).join("") || "lobby";

/** Returns the API key, or null, and removes it from the address so that it is not shared. */
export function takeKeyFromAddress() {
  // In a key, + is a plus and not a space.
  const key = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  if (key !== null) history.replaceState(null, "", location.pathname + location.search);
  return key;
}
