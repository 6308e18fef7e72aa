/** The page's entry point. In the console: `const { viewer } = await import("./static/main.js")`. */

import { byId } from "./dom.js";
import { Viewer } from "./viewer.js";

export const viewer = new Viewer(/** @type {HTMLCanvasElement} */ (byId("picture")));
viewer.start();
