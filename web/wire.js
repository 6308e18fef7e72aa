/** The stream's messages, as client/messages.py and client/wire.py declare them. */

/** @import { Qpos } from "./qpos.js" */

/**
 * @typedef {[x: number, z: number]} Direction
 * @typedef {[x: number, z: number]} Place
 * @typedef {{go_to?: Place, path?: Place[], action?: string, seed?: number}} Errand
 * @typedef {{style: string, move: Direction, face?: Direction, speed?: number} & Errand} Command
 * @typedef {{type: "join", room: string, name: string}} Join
 * @typedef {{type: "reset", sequence: number}} Reset
 * @typedef {{type: "steer", sequence: number, frame: number, command: Command, underruns: number}} Steer
 *
 * @typedef {object} Chunk A session's current plan.
 * @property {number} sequence Of the last request applied.
 * @property {number} take Changes when the motion breaks off.
 * @property {number} start The number of the plan's frame 0.
 * @property {number} cursor
 * @property {number | null} replan_at Null when the robot stays at rest.
 * @property {Command | null} command
 * @property {boolean} stored
 * @property {boolean} fallback
 * @property {number | null} lasts Frames from its start to the next plan; null if it ends an errand.
 * @property {string[]} clips The names of those that the session was given.
 * @property {Record<string, number>} milliseconds What each stage took.
 * @property {Qpos[]} qpos
 * @property {Qpos[]} target_qpos
 * @property {Float64Array[]} contacts
 */

export const PROTOCOL = "motionserve.v1";
export const TOKEN_PREFIX = "token.";
export const IDLE = "idle";

const VERSION = 1;
const MAGIC = "MSRV";
const PREFIX_BYTES = 8;
const ARRAY_TYPES = { f32: Float32Array, f64: Float64Array, u8: Uint8Array };

/** Why a request failed. With `retryAfter` seconds, the same request may succeed later. */
export class ServiceError extends Error {
  /** @param {{code: string, message: string, retry_after?: number | null}} fields */
  constructor({ code, message, retry_after = null }) {
    super(message);
    this.code = code;
    this.retryAfter = retry_after;
  }
}

export function unreachable(message = "The server does not answer.") {
  return new ServiceError({ code: "unavailable", message, retry_after: 0 });
}

/**
 * @param {ArrayBuffer} data
 * @returns {Chunk} Its arrays are lists of rows.
 */
export function decodeChunk(data) {
  const chunk = unseal(data);
  if (chunk.type !== "chunk" || chunk.version !== VERSION) {
    throw new Error(`This page reads chunks of version ${VERSION} only.`);
  }
  return chunk;
}

/**
 * Any binary message of the server's: the fields of its header, and its arrays as lists of rows.
 * @param {ArrayBuffer} data
 */
export function unseal(data) {
  const text = new TextDecoder();
  if (text.decode(data.slice(0, MAGIC.length)) !== MAGIC) {
    throw new Error("The server sent something other than a chunk.");
  }
  let offset = PREFIX_BYTES + new DataView(data).getUint32(MAGIC.length, true);
  const { arrays, ...chunk } = JSON.parse(text.decode(data.slice(PREFIX_BYTES, offset)));
  for (const [name, type, shape] of arrays) {
    const [rows = 1, ...inner] = /** @type {number[]} */ (shape);
    const width = inner.reduce((product, size) => product * size, 1);
    const ArrayType = ARRAY_TYPES[/** @type {keyof typeof ARRAY_TYPES} */ (type)];
    const stored = new ArrayType(data, offset, rows * width);
    const values = Float64Array.from(stored);
    chunk[name] = Array.from({ length: rows }, (_, row) =>
      values.subarray(row * width, (row + 1) * width),
    );
    offset += 8 * Math.ceil(stored.byteLength / 8);
  }
  return chunk;
}

/**
 * @param {Reset | Steer | Join} request
 * @param {number} ack How many messages have arrived on this connection.
 */
export function encodeRequest(request, ack) {
  return JSON.stringify({ ...request, ack });
}

/**
 * Whether two commands ask for the same, in whatever order their fields stand.
 * @param {Command | null} a
 * @param {Command | null} b
 */
export function sameCommand(a, b) {
  /** @param {Command | null} command */
  const spelled = (command) => JSON.stringify(command, Object.keys(command ?? {}).sort());
  return spelled(a) === spelled(b);
}
