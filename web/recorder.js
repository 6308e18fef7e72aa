/**
 * Recording a take as the plans that made it, without I/O. A take starts at a reset, so its
 * script needs no state but the commands, and `motionserve plan` gives the same frames.
 */

import { FPS } from "./qpos.js";
import { sameCommand } from "./wire.js";

/** @import { StreamBuffer } from "./buffer.js" */
/** @import { Qpos } from "./qpos.js" */
/** @import { Chunk, Command } from "./wire.js" */

/**
 * @typedef {{chunk: Chunk, frames: number}} Stretch A plan, and for how long it was played.
 * @typedef {{frames: Qpos[], script: object[], exact: boolean}} Take
 */

export const MAX_FRAMES = 240 * FPS;

export class Recorder {
  /** How many frames it holds so far. */
  length = 0;

  #before;
  /** @type {number | null} */
  #take = null;
  /** @type {{chunk: Chunk, held: number}[]} With the ticks for which its last frame was shown. */
  #plans = [];
  #playhead = 0;

  /** @param {number} take The session's, before the reset that starts the recording. */
  constructor(take) {
    this.#before = take;
  }

  /**
   * @param {Chunk} chunk
   * @returns {boolean} False if the motion has broken off, which ends the take.
   */
  receive(chunk) {
    if (this.#take === null && chunk.take !== this.#before) this.#take = chunk.take;
    if (chunk.take !== this.#take) return this.#take === null;
    const last = this.#plans.at(-1)?.chunk;
    const known = last?.start === chunk.start && sameCommand(last.command, chunk.command);
    if (chunk.command && !known) this.#plans.push({ chunk, held: 0 });
    return true;
  }

  /** @param {StreamBuffer} buffer Just before it ticks. */
  tick(buffer) {
    const last = this.#plans.at(-1);
    if (!last || buffer.chunk.take !== this.#take) return;
    this.length += 1;
    this.#playhead = buffer.playhead;
    if (buffer.buffered === 0) last.held += 1;
  }

  /** @returns {Take} */
  finish() {
    let room = MAX_FRAMES;
    const stretches = this.#plans.map(({ chunk, held }, index) => {
      const played = (this.#plans[index + 1]?.chunk.start ?? this.#playhead) - chunk.start;
      const whole = played + (played === chunk.qpos.length - 1 ? held : 0);
      const frames = Math.min(Math.max(whole, 0), room);
      room -= frames;
      return { chunk, frames };
    });
    return {
      frames: stretches.flatMap(({ chunk: { qpos }, frames }) =>
        Array.from({ length: frames }, (_, frame) => qpos[Math.min(frame, qpos.length - 1)]),
      ),
      script: script(stretches),
      exact: !stretches.some(({ chunk }) => chunk.fallback),
    };
  }
}

/**
 * Plans that came when a script would make them anyway share a step. Any other has its own.
 * @param {Stretch[]} stretches
 */
function script(stretches) {
  /** @type {{command: Command | null, frames: number, single: boolean, due: boolean}[]} */
  const steps = [];
  for (const { chunk, frames } of stretches) {
    const { command, replan_at, start } = chunk;
    const span = replan_at === null ? Infinity : replan_at - start;
    const last = steps.at(-1);
    const repeated = last && sameCommand(last.command, command);
    const single = frames === 0 || frames > span || Boolean(repeated && !last.due);
    if (repeated && !single && !last.single) last.frames += frames;
    else steps.push({ command, frames, single, due: false });
    steps[steps.length - 1].due = frames === span;
  }
  return steps.map(({ command, frames, single }) => ({
    seconds: Number((frames / FPS).toFixed(3)),
    ...command,
    ...(single && { single_plan: true }),
  }));
}
