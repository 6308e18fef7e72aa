/**
 * Units are metres, radians and seconds. Y is up, and a new robot stands at the origin facing +Z,
 * with +X to its left. Only `qpos` has MuJoCo's axes.
 */

/**
 * Opens a session, and resolves once the robot can be played. It reconnects by itself from then on.
 *
 * Rejects with a `ServiceError` if the server refuses or does not answer, and with an `Error` where
 * there is no WebSocket.
 */
export function connect(url: string | URL, options?: Options): Promise<Robot>;

export interface Options {
  /** The server's API key. */
  key?: string;
  /** `neural` or `graph`. By default the server's. */
  engine?: string | null;
  seed?: number;
  sampling?: "argmax" | "gumbel";
  /** Whether a standing robot breathes and shifts its weight. That costs the server nothing. */
  breathe?: boolean;
  /** The `credentials` of a session to continue. */
  session?: Credentials;
  /** For how many seconds `connect` tries a server that is full or starting. By default 5. */
  patience?: number;
  /** The class to use where there is no global one, such as that of the package `ws`. */
  WebSocket?: new (url: string, protocols: string[]) => unknown;
  /** Called whenever the connection's state changes. */
  onStatus?: (status: Status) => void;
  /** Called for a refused command, or a session that had to be replaced. By default it warns. */
  onError?: (error: ServiceError) => void;
}

export interface Robot {
  readonly status: Status;
  /** The styles that a command can name. */
  readonly styles: Style[];
  /** The built-in actions that a command can name. */
  readonly actions: Action[];
  /** What another program needs to continue the session. */
  readonly credentials: Credentials | null;

  /** Sets what the robot does until the next call. It is cheap to call in every frame. */
  steer(command: Command): void;
  /** Moves the robot `by` (x, z) and turns it, a few frames from now. Its stride goes on. */
  push(by: GroundVector, turn?: number): void;
  push(push: Partial<Push>): void;
  /** Stands the robot at the origin again, and drops the command. */
  reset(): void;
  /**
   * Plays on by the `seconds` since the last call, at any rate, and returns the pose to show.
   * It also asks for the next plan, which arrives only while the event loop runs.
   */
  tick(seconds?: number): Frame;
  /**
   * Fits a Three.js humanoid in its rest pose: what `GLTFLoader` returns for a GLB or a VRM, an
   * `Object3D` that holds bones, or a `Skeleton`. Rejects if it is not a humanoid.
   */
  wear(model: object): Promise<Character>;
  /** Disconnects, and ends the session unless `keepSession` is set. Nothing is left running. */
  close(options?: { keepSession?: boolean }): Promise<void>;
}

export interface Frame {
  /** MuJoCo's 36 values: the pelvis's position with Z up, its WXYZ quaternion, and 29 hinges. */
  qpos: Qpos;
  /** The pelvis's (x, y, z). */
  position: [x: number, y: number, z: number];
  /** From +Z towards +X. */
  heading: number;
  /** Whether each is planted: left ankle, left toe, right ankle, right toe. */
  contacts: boolean[];
  /** Whether the robot stands, and has done all that it was told. */
  atRest: boolean;
  /** Whether the motion jumped here, as after a reset. A camera should cut too. */
  cut: boolean;
}

export interface Character {
  /** How far the character travels, in its parent's units, for each metre of the robot's. */
  readonly scale: number;
  /** The name of the bone that was found for each body part, such as `left_knee`. */
  readonly bones: Record<string, string>;
  /** Moves the model and turns its bones. Frames may come in any order. */
  pose(frame: { qpos: ArrayLike<number> }): void;
}

/** `{}` stands still. Give one of `move`, `go_to` and `path`, with or without an `action`. */
export interface Command {
  /** By default `walk`, or `idle` if there is nothing to do. */
  style?: string;
  /** A second style to mix in, and its share from 0 to 1, by default a half. */
  blend?: string;
  blend_weight?: number;
  /** The way to go. A length below 1 scales the speed down. */
  move?: GroundVector;
  /** The way to look. By default the way of travel. */
  face?: GroundVector;
  /** In m/s. Zero stands still; leave it out for the style's own pace. */
  speed?: number;
  /** A place to walk to and stand at, and perhaps a heading to end in. */
  go_to?: GroundVector | [x: number, z: number, heading: number];
  /** Places to walk through without stopping. */
  path?: GroundVector[];
  /** A clip to play. A gesture is played on the upper body while the robot travels. */
  action?: string;
  /** The place and heading to which the action is pinned. The robot goes there first. */
  at?: [x: number, z: number, heading: number];
  /** Of the seat on which the action sits. */
  height?: number;
  /** Whether the action is played again and again. */
  loop?: boolean;
  /** Whether the robot stays in its last pose. By default, if that is on a seat or the floor. */
  hold?: boolean;
  /** Picks the style's key frames. A new one also plays the same action again. */
  seed?: number;
  /** Any other field that the server takes. */
  [field: string]: unknown;
}

export interface Push {
  by: GroundVector;
  turn: number;
}

export interface Status {
  /** `crowded` is too many sessions from this address, and `key` a missing or wrong API key. */
  state: "connecting" | "live" | "reconnecting" | "full" | "crowded" | "key" | "failed" | "closed";
  /** The cause of any state but `live`. */
  error?: ServiceError;
  /** When the next attempt is made, as `performance.now() / 1000`. */
  retryAt?: number;
}

export interface Style {
  name: string;
  description: string;
  /** The letter or digit that selects it in the viewer, if any. */
  key: string;
}

export interface Action {
  name: string;
  description: string;
  /** The letter that plays it in the viewer, with Shift. */
  key: string;
  /** Of its clip, without the way in and out. */
  seconds: number;
  /** Whether it is played on the upper body while the robot travels or sits. */
  gesture: boolean;
  /** Whether the robot stays in its last pose until the next command. */
  held: boolean;
  /** Whether it begins on a seat or the floor. */
  seated: boolean;
}

export interface Credentials {
  id: string;
  token: string;
}

export type GroundVector = [x: number, z: number];
export type Qpos = Float64Array<ArrayBuffer>;

/** A failed request. */
export class ServiceError extends Error {
  /** One of the protocol's, such as `bad_request` or `full`. */
  code: string;
  /** The seconds after which the request may be repeated; null if that cannot help. */
  retryAfter: number | null;
}
