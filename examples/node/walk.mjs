// Walks a robot to a place, and prints where it is twice a second.
//   node walk.mjs [URL]        Before Node 22: node --experimental-websocket walk.mjs
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "motionserve-client";

const robot = await connect(process.argv[2] ?? "http://127.0.0.1:8000");
robot.steer({ go_to: [0.5, 1] });
for (let count = 0, frame; !frame?.atRest; count++) {
  await sleep(1000 / 30);
  frame = robot.tick(1 / 30); // frame.qpos has the whole pose
  if (count % 15 === 0 || frame.atRest) console.log(...frame.position.map((m) => m.toFixed(2)));
}
await robot.close();
