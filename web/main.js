/** The entry point. In the console: `const { viewer } = await import("./static/main.js")`. */

import { EMBEDDED } from "./ui/address.js";
import { byId } from "./ui/dom.js";
import { Viewer } from "./viewer.js";

document.body.classList.toggle("embedded", EMBEDDED);
export const viewer = new Viewer(/** @type {HTMLCanvasElement} */ (byId("canvas")));
viewer.start();
