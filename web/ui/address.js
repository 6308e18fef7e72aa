/** The options in the page's address: `?embed`, `?engine=`, `?room=` and `#key=`. */

const MAX_ROOM_NAME = 64; // characters
const query = new URLSearchParams(location.search);

/** The engine for this tab's session, or null for the server's default. */
export const ENGINE = query.get("engine");
/** Whether to show the robot alone, for a frame in another page. */
export const EMBEDDED = query.has("embed");
/** The room to join. An embedded viewer joins none unless it is named. */
export const ROOM =
  [...(query.get("room") ?? "")].slice(0, MAX_ROOM_NAME).join("") || (EMBEDDED ? "" : "lobby");

/** Returns the API key, or null, and removes it from the address so that it is not shared. */
export function takeKeyFromAddress() {
  // In a key, + is a plus and not a space.
  const key = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  if (key !== null) history.replaceState(null, "", location.pathname + location.search);
  return key;
}
