/** The messages of the stream, and the binary container. docs/protocol.md defines both. */

/** @import { Command, Push, Qpos } from "./index.js" */

/**
 * @typedef {{type: "join", room: string, name: string, spot?: number, frame?: number,
 *   paused_qpos?: number[]}} Join
 * @typedef {{type: "push", sequence: number, frame: number, push: Push}} PushRequest
 * @typedef {{type: "reset", sequence: number}} Reset
 * @typedef {{type: "steer", sequence: number, frame: number, command: Command, underruns: number}}
 *   Steer
 *
 * @typedef {object} Chunk A session's current plan.
 * @property {number} sequence The number of the last request applied.
 * @property {number} take Changes at a discontinuity: a reset or a new context.
 * @property {number} start The number of the plan's first frame.
 * @property {number} cursor The session is at frame `start + cursor`.
 * @property {number | null} replan_at The frame at which the next plan is due; null at rest.
 * @property {Command | null} command What was planned for; null before the first plan.
 * @property {boolean} stored False while the server's store is down.
 * @property {boolean} fallback Whether the motion graph stood in for the networks.
 * @property {number | null} lasts Frames from `start` to the next plan; null if it ends a goal.
 * @property {{start: number, end: number, body: "whole" | "upper" | "exit", held: boolean}} [action]
 *   Once the command's action has begun: its frames, and what plays it. `exit` is getting up.
 * @property {boolean} [avoids] Whether a prop or another visitor changed the plan.
 * @property {string[]} clips The names of the session's uploaded clips.
 * @property {Record<string, number>} milliseconds The time spent in each inference stage.
 * @property {Qpos[]} qpos
 * @property {Qpos[]} target_qpos The four key poses that the plan aims at.
 * @property {Float64Array[]} contacts Per frame: left ankle, left toe, right ankle, right toe.
 *
 * @typedef {{code: string, message: string, retry_after?: number | null}} ErrorFields
 */

export const PROTOCOL = "motionserve.v1";
export const TOKEN_PREFIX = "token.";
export const IDLE = "idle";

const VERSION = 1;
const MAGIC = "MSRV";
const PREFIX_BYTES = 8;
const ARRAY_TYPES = { f32: Float32Array, f64: Float64Array, u8: Uint8Array };

/** A failed request. It may be repeated after `retryAfter` seconds, unless that is null. */
export class ServiceError extends Error {
  /** @param {ErrorFields} fields */
  constructor({ code, message, retry_after = null }) {
    super(message);
    this.name = "ServiceError";
    this.code = code;
    this.retryAfter = retry_after;
  }
}

/**
 * The error for a server that cannot be reached. It may be retried at once.
 * @param {string} message
 */
export function unavailable(message) {
  return new ServiceError({ code: "unavailable", message, retry_after: 0 });
}

/**
 * Decodes a binary message of the stream. Throws unless it is a chunk of a known version.
 * @param {ArrayBuffer} data
 */
export function decodeChunk(data) {
  const chunk = /** @type {Chunk & {type: string, version: number}} */ (unpack(data));
  if (chunk.type !== "chunk" || chunk.version !== VERSION) {
    throw new Error(`This client reads chunks of version ${VERSION} only.`);
  }
  return chunk;
}

/**
 * Decodes the binary container. Throws if `data` is not one.
 * @param {ArrayBuffer} data
 * @returns {unknown} An object with the header's fields, and each array as a list of rows.
 */
export function unpack(data) {
  const text = new TextDecoder();
  if (text.decode(data.slice(0, MAGIC.length)) !== MAGIC) {
    throw new Error("The server sent something other than a chunk.");
  }
  let offset = PREFIX_BYTES + new DataView(data).getUint32(MAGIC.length, true);
  /** @type {{arrays: [string, keyof typeof ARRAY_TYPES, number[]][], [field: string]: unknown}} */
  const { arrays, ...fields } = JSON.parse(text.decode(data.slice(PREFIX_BYTES, offset)));
  for (const [name, type, [rows = 1, ...inner]] of arrays) {
    const width = inner.reduce((product, size) => product * size, 1);
    const stored = new ARRAY_TYPES[type](data, offset, rows * width);
    const values = Float64Array.from(stored);
    fields[name] = Array.from({ length: rows }, (_, row) =>
      values.subarray(row * width, (row + 1) * width),
    );
    offset += 8 * Math.ceil(stored.byteLength / 8);
  }
  return fields;
}

/**
 * The text to send for a request.
 * @param {Reset | PushRequest | Steer | Join} request
 * @param {number} ack How many messages have arrived on this connection.
 */
export function encodeRequest(request, ack) {
  return JSON.stringify({ ...request, ack });
}

/**
 * Whether two commands are equal, whatever the order of their fields.
 * @param {Command | null} a
 * @param {Command | null} b
 */
export function sameCommand(a, b) {
  /** @type {(key: string, value: unknown) => unknown} */
  const sorted = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
  return JSON.stringify(a, sorted) === JSON.stringify(b, sorted);
}
