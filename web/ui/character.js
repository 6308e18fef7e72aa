/** Puts a visitor's character on and takes it off. */

import { WornCharacter } from "../scene/worn.js";
import { byId, setText } from "./dom.js";
import { withProgress } from "./notice.js";

/** @import { Viewer } from "../viewer.js" */

/**
 * Shows a character in the robot's place. Rejects, and changes nothing, if it cannot be worn.
 * @param {Viewer} viewer
 * @param {Blob | null} file A GLB or a VRM, or null for the robot.
 */
export async function wear({ robot, view, orbit }, file) {
  const name = file instanceof File ? file.name : "the character";
  const worn = file && (await withProgress(`Fitting ${name}`, WornCharacter.load(file, robot)));
  view?.setWorn(worn);
  orbit.size = worn?.size ?? 1;
  byId("worn").hidden = !worn;
  setText("worn-name", name);
}
