/** Overlays on the ground: the command, the path to walk, and the debug view of the plan. */

import { groundPosition, heading } from "../client/qpos.js";
import { forwardKinematics } from "../client/skeleton.js";
import {
  CircleGeometry,
  Group,
  InstancedMesh,
  Matrix4,
  MeshBasicMaterial,
  RingGeometry,
} from "../vendor/three.min.js";
import { decal } from "./floor.js";
import { Robots } from "./robots.js";

/** @import { StreamBuffer } from "../client/buffer.js" */
/** @import { Command, GroundVector, Qpos } from "../client/index.js" */
/** @import { Chunk } from "../client/wire.js" */
/** @import { Mesh } from "../vendor/three.min.js" */
/** @import { Part } from "./body.js" */
/** @import { Joint } from "../client/api.js" */

/**
 * @typedef {object} PlanView What the debug view shows of the plan that is playing.
 * @property {Qpos[]} targets
 * @property {GroundVector[]} path The root's, from here on.
 * @property {GroundVector[]} starts Where it and the plans before it began.
 * @property {ArrayLike<number>} contacts Those of this frame.
 * @property {number} frame
 * @property {number} length
 * @property {Record<string, number>} milliseconds The time at each stage.
 */

const [BLUE, ORANGE, GREEN] = [0x0a74da, 0xe0770b, 0x17a862];
const RING_RADIUS = 0.46; // m
const MAX_DOTS = 700;
const MAX_REPLANS = 24;
const FEET = ["left_ankle_roll_skel", "left_toe_base", "right_ankle_roll_skel", "right_toe_base"];

/** @type {(color: number, opacity?: number) => MeshBasicMaterial} */
const flatMaterial = (color, opacity = 0.85) =>
  new MeshBasicMaterial({ color, opacity, toneMapped: false });

class Dots extends InstancedMesh {
  /**
   * @param {number} radius
   * @param {number} color
   */
  constructor(radius, color) {
    const { geometry, material } = decal(new CircleGeometry(radius, 12), flatMaterial(color));
    super(geometry, material, MAX_DOTS);
    this.frustumCulled = false;
  }

  /** @param {GroundVector[]} points */
  show(points) {
    const matrix = new Matrix4();
    this.count = Math.min(points.length, MAX_DOTS);
    this.visible = this.count > 0;
    points
      .slice(0, MAX_DOTS)
      .forEach(([x, z], i) => this.setMatrixAt(i, matrix.setPosition(x, 0, z)));
    this.instanceMatrix.needsUpdate = true;
  }
}

/** A ring round the robot, with an arrowhead for `move` and an arc for `face`. */
export class CommandOverlay extends Group {
  #move;
  #face;

  constructor() {
    super();
    const ahead = -Math.PI / 2; // +Z, once the upright shape is laid on the ground
    const ring = new RingGeometry(RING_RADIUS - 0.003, RING_RADIUS + 0.003, 96);
    const head = new CircleGeometry(0.06, 3, ahead).translate(0, -RING_RADIUS - 0.06, 0);
    const arc = new RingGeometry(RING_RADIUS - 0.014, RING_RADIUS + 0.014, 16, 1, ahead - 0.4, 0.8);
    this.#move = decal(head, flatMaterial(BLUE));
    this.#face = decal(arc, flatMaterial(BLUE));
    this.add(decal(ring, flatMaterial(BLUE, 0.4)), this.#move, this.#face);
    this.renderOrder = 1;
  }

  /**
   * Shows a command's directions round the robot's position.
   * @param {GroundVector} position
   * @param {Command | null} command
   */
  show([x, z], command) {
    this.position.set(x, 0, z);
    pointAlong(this.#move, command?.move);
    pointAlong(this.#face, command?.face);
  }
}

/**
 * Turns a marker along a direction, or hides it if there is none.
 * @param {Mesh} marker
 * @param {GroundVector} direction
 */
function pointAlong(marker, [x, z] = [0, 0]) {
  marker.visible = x !== 0 || z !== 0;
  marker.rotation.y = Math.atan2(x, z);
}

/** A dotted path, with a ring at its end. */
export class PathOverlay extends Group {
  #dots = new Dots(0.025, BLUE);
  #goal = decal(new RingGeometry(0.11, 0.14, 40), flatMaterial(BLUE));

  constructor() {
    super();
    this.add(this.#dots, this.#goal);
    this.renderOrder = 1;
  }

  /** @param {GroundVector[]} points None hides the overlay. */
  show(points) {
    const [x, z] = points.at(-1) ?? [0, 0];
    this.visible = points.length > 0;
    this.#dots.show(points);
    this.#goal.position.set(x, 0, z);
  }
}

/** The plan that is playing: its four targets, its root's path, contacts, and where plans began. */
export class DebugOverlay extends Group {
  #joints;
  #ghosts;
  #path = new Dots(0.012, BLUE);
  #contacts = new Dots(0.055, GREEN);
  #replans = new Dots(0.035, ORANGE);
  #facing = decal(
    new CircleGeometry(0.05, 3, -Math.PI / 2).scale(0.7, 3, 1).translate(0, -0.25, 0),
    flatMaterial(ORANGE),
  );

  /**
   * @param {Joint[]} joints
   * @param {Part[]} parts
   */
  constructor(joints, parts) {
    super();
    const material = flatMaterial(ORANGE, 0.09);
    material.setValues({ transparent: true, depthWrite: false });
    const ghostParts = parts.map((part) => ({ ...part, material }));
    this.#joints = joints;
    this.#ghosts = new Robots(joints, ghostParts, 4, { shadows: false, contactShadows: false });
    this.add(this.#ghosts, this.#path, this.#contacts, this.#replans, this.#facing);
    this.renderOrder = 1;
  }

  /**
   * @param {PlanView} plan
   * @param {Qpos} qpos The robot's pose, as drawn.
   */
  show({ targets, path, starts, contacts }, qpos) {
    const world = forwardKinematics(this.#joints, qpos);
    const planted = FEET.filter((_, point) => contacts[point]).map((name) => world[name].position);
    this.#contacts.show(planted.map(([x, , z]) => [x, z]));
    this.#ghosts.show(targets);
    this.#path.show(path);
    this.#replans.show(starts.slice(-MAX_REPLANS));
    this.#facing.position.set(qpos[1], 0, qpos[0]);
    this.#facing.rotation.y = heading(qpos);
  }
}

/** Remembers the plans that a live robot has played. */
export class PlanTrail {
  /** @type {Chunk[]} */
  #played = [];

  /**
   * @param {StreamBuffer} buffer
   * @returns {PlanView}
   */
  follow({ playing: plan, playhead }) {
    if (plan !== this.#played.at(-1)) {
      const earlier = this.#played.filter(({ take }) => take === plan.take);
      this.#played = [...earlier, plan].slice(-MAX_REPLANS);
    }
    const frame = Math.max(playhead - plan.start - 1, 0);
    const timed = this.#played.findLast(({ milliseconds }) => Object.keys(milliseconds).length);
    return {
      targets: plan.command ? plan.target_qpos : [],
      path: plan.qpos.slice(frame).map(groundPosition),
      starts: this.#played.map(({ qpos }) => groundPosition(qpos[0])),
      contacts: plan.contacts[frame],
      frame,
      length: plan.qpos.length,
      milliseconds: timed?.milliseconds ?? {},
    };
  }
}
