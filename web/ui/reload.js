/** Keeps what a visitor has set up, and an open take, through a reload of the tab. */

import { tabStorage } from "./storage.js";

/** @import { StreamBuffer } from "../client/buffer.js" */
/** @import { Viewer } from "../viewer.js" */

/**
 * Restores the style, the speed and the take, and saves everything whenever the page may end.
 * @param {Viewer} viewer
 */
export function keepThroughReload(viewer) {
  const { steering, toolbar, takes, robot, room } = viewer;
  const [controls, take] = [tabStorage.get("controls"), tabStorage.get("take")];
  steering.style = controls?.style ?? steering.style;
  steering.blend = controls?.blend ?? {};
  toolbar.setSpeed(controls?.speed ?? null);
  if (take) takes.open(take);

  const save = () => {
    const { credentials, buffer } = robot.connection;
    tabStorage.set("controls", {
      style: steering.style,
      blend: steering.blend,
      speed: steering.speed,
    });
    if (credentials && buffer) {
      const progress = { position: buffer.position, goal: steering.goal, seat: room.seat };
      tabStorage.set("progress", { sessionId: credentials.id, ...progress });
    }
    tabStorage.remove("take");
    const take = takes.snapshot();
    return !take || tabStorage.set("take", take) || take.downloaded;
  };
  addEventListener("pagehide", save);
  addEventListener("visibilitychange", save); // a phone may drop a hidden tab without a pagehide
  addEventListener("beforeunload", (event) => save() || event.preventDefault());
}

/**
 * Restores the frame, the destination and the spot in the room, if the session is the same.
 * @param {Viewer} viewer
 * @param {StreamBuffer} buffer
 */
export function resumeSession({ robot, steering, room }, buffer) {
  const saved = tabStorage.get("progress");
  tabStorage.remove("progress");
  if (!saved || saved.sessionId !== robot.credentials?.id) return;
  buffer.resume(saved.position);
  room.seat = saved.seat;
  if (saved.goal) steering.setGoal(saved.goal);
}
