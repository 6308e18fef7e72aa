/** The entry point. In the console: `const { viewer } = await import("./static/main.js")`. */

import { byId } from "./ui/dom.js";
import { Viewer } from "./viewer.js";

export const viewer = new Viewer(/** @type {HTMLCanvasElement} */ (byId("canvas")));
viewer.start();
