/**
 * Records a take: the frames that were played, and a script that reproduces them. A take starts at
 * a reset, so the commands alone let `motionserve plan` give the same frames.
 */

import { FPS } from "./qpos.js";
import { sameCommand } from "./wire.js";

/** @import { StreamBuffer } from "./buffer.js" */
/** @import { Command, Qpos } from "./index.js" */
/** @import { Chunk } from "./wire.js" */

/**
 * @typedef {{chunk: Chunk, frames: number}} Segment A plan, and for how long it was played.
 *
 * @typedef {object} Take
 * @property {Qpos[]} frames At 30 FPS.
 * @property {Float64Array[]} contacts Of each frame.
 * @property {{start: number, length: number, targets: Qpos[], milliseconds: Chunk["milliseconds"]}[]}
 *   plans Those of which a frame was played. `start` is the take's frame.
 * @property {string[]} clips The session's clips that the script names.
 * @property {object[]} script The steps for `motionserve plan`.
 * @property {boolean} usedFallback Whether the motion graph made a plan, which no script repeats.
 * @property {boolean} avoided Whether a prop or a visitor changed a plan, which none repeats either.
 */

export const MAX_FRAMES = 240 * FPS;

/** Give it every chunk and every tick of a buffer, then call `finish`. */
export class Recorder {
  /** How many frames have been recorded. */
  length = 0;

  #previousTake;
  /** @type {number | null} The chunks' `take` number, once the reset has arrived. */
  #take = null;
  /** @type {{chunk: Chunk, held: number}[]} `held` counts the ticks spent on the last frame. */
  #plans = [];
  #playhead = 0;

  /** @param {number} take The session's `take` number before the recording's reset. */
  constructor(take) {
    this.#previousTake = take;
  }

  /**
   * Records a plan.
   * @param {Chunk} chunk
   * @returns {boolean} False after another reset, which ends the take.
   */
  receive(chunk) {
    if (this.#take === null && chunk.take !== this.#previousTake) this.#take = chunk.take;
    if (chunk.take !== this.#take) return this.#take === null;
    const last = this.#plans.at(-1)?.chunk;
    const known = last?.start === chunk.start && sameCommand(last.command, chunk.command);
    if (chunk.command && !known) this.#plans.push({ chunk, held: 0 });
    return true;
  }

  /**
   * Counts a frame. Call it just before the buffer ticks.
   * @param {StreamBuffer} buffer
   */
  tick(buffer) {
    const last = this.#plans.at(-1);
    if (!last || buffer.chunk.take !== this.#take) return;
    this.length += 1;
    this.#playhead = buffer.playhead;
    if (buffer.buffered === 0) last.held += 1;
  }

  /** @returns {Take} What has been recorded, up to `MAX_FRAMES`. */
  finish() {
    let remaining = MAX_FRAMES;
    const segments = this.#plans.map(({ chunk, held }, index) => {
      const played = (this.#plans[index + 1]?.chunk.start ?? this.#playhead) - chunk.start;
      const whole = played + (played === chunk.qpos.length - 1 ? held : 0);
      const frames = Math.min(Math.max(whole, 0), remaining);
      const start = MAX_FRAMES - remaining;
      remaining -= frames;
      return { chunk, frames, start };
    });
    /** @param {"qpos" | "contacts"} field */
    const rows = (field) =>
      segments.flatMap(({ chunk: { [field]: all }, frames }) =>
        Array.from({ length: frames }, (_, frame) => all[Math.min(frame, all.length - 1)]),
      );
    const clips = segments.flatMap(({ chunk: { clips, command } }) =>
      clips.filter((name) => [command?.style, command?.blend, command?.action].includes(name)),
    );
    return {
      frames: /** @type {Qpos[]} */ (rows("qpos")),
      contacts: rows("contacts"),
      plans: segments
        .filter(({ frames }) => frames > 0)
        .map(({ chunk: { qpos, target_qpos, milliseconds }, start }) => ({
          start,
          length: qpos.length,
          targets: target_qpos,
          milliseconds,
        })),
      clips: [...new Set(clips)],
      script: scriptSteps(segments),
      usedFallback: segments.some(({ chunk }) => chunk.fallback),
      avoided: segments.some(({ chunk }) => chunk.avoids),
    };
  }
}

/**
 * Consecutive plans share a step if a script would replan at the same frames. Any other plan gets
 * a `single_plan` step of its own. So does one that goes on with the last step's action, which an
 * ordinary step would begin again.
 * @param {Segment[]} segments
 */
function scriptSteps(segments) {
  /** @type {{command: Command | null, frames: number, single: boolean, endsAtReplan: boolean}[]} */
  const steps = [];
  for (const { chunk, frames } of segments) {
    const { command, replan_at, start } = chunk;
    const span = replan_at === null ? Infinity : replan_at - start;
    const last = steps.at(-1);
    const repeated = last && sameCommand(last.command, command);
    const goesOn = command?.action && last && !last.single && last.command?.action === command.action;
    const single = frames === 0 || frames > span || Boolean(repeated ? !last.endsAtReplan : goesOn);
    if (repeated && !single && !last.single) last.frames += frames;
    else steps.push({ command, frames, single, endsAtReplan: false });
    steps[steps.length - 1].endsAtReplan = frames === span;
  }
  return steps.map(({ command, frames, single }) => ({
    seconds: Number((frames / FPS).toFixed(3)),
    ...command,
    ...(single && { single_plan: true }),
  }));
}
