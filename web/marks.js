/** What is drawn on the floor beside the robot: where it is sent, and how it is planned. */

import { ACCENT, decal } from "./floor.js";
import { ground, heading } from "./qpos.js";
import { Robots } from "./robots.js";
import {
  CircleGeometry,
  Group,
  InstancedMesh,
  Matrix4,
  MeshBasicMaterial,
  RingGeometry,
  Vector3,
} from "./vendor/three.min.js";

/** @import { Part } from "./body.js" */
/** @import { StreamBuffer } from "./buffer.js" */
/** @import { Qpos } from "./qpos.js" */
/** @import { Skeleton } from "./skeleton.js" */
/** @import { Chunk, Place } from "./wire.js" */

const [ORANGE, GREEN] = [0xe0770b, 0x17a862];
const MAX_DOTS = 700;
const MAX_REPLANS = 24;
const FEET = ["left_ankle_roll_skel", "left_toe_base", "right_ankle_roll_skel", "right_toe_base"];

/** @type {(color: number, opacity?: number) => MeshBasicMaterial} */
const paint = (color, opacity = 0.85) =>
  new MeshBasicMaterial({ color, opacity, toneMapped: false });

class Dots extends InstancedMesh {
  /**
   * @param {number} radius
   * @param {number} color
   */
  constructor(radius, color) {
    const { geometry, material } = decal(new CircleGeometry(radius, 12), paint(color));
    super(geometry, material, MAX_DOTS);
    this.frustumCulled = false;
  }

  /** @param {Place[]} places */
  show(places) {
    const matrix = new Matrix4();
    this.count = Math.min(places.length, MAX_DOTS);
    this.visible = this.count > 0;
    places
      .slice(0, MAX_DOTS)
      .forEach(([x, z], i) => this.setMatrixAt(i, matrix.setPosition(x, 0, z)));
    this.instanceMatrix.needsUpdate = true;
  }
}

/** A path, and a ring at its end. */
export class Course extends Group {
  #dots = new Dots(0.025, ACCENT);
  #goal = decal(new RingGeometry(0.11, 0.14, 40), paint(ACCENT));

  constructor() {
    super();
    this.add(this.#dots, this.#goal);
    this.renderOrder = 1;
  }

  /** @param {Place[]} places */
  show(places) {
    const [x, z] = places.at(-1) ?? [0, 0];
    this.visible = places.length > 0;
    this.#dots.show(places);
    this.#goal.position.set(x, 0, z);
  }
}

/** The plan that is playing: its four targets, its root's path, contacts, and where plans began. */
export class Debug extends Group {
  #skeleton;
  #ghosts;
  #feet;
  #path = new Dots(0.012, ACCENT);
  #contacts = new Dots(0.055, GREEN);
  #replans = new Dots(0.035, ORANGE);
  #facing = decal(
    new CircleGeometry(0.05, 3, -Math.PI / 2).scale(0.7, 3, 1).translate(0, -0.25, 0),
    paint(ORANGE),
  );
  /** @type {Chunk[]} */
  #played = [];

  /**
   * @param {Skeleton} skeleton
   * @param {Part[]} parts
   */
  constructor(skeleton, parts) {
    super();
    const material = Object.assign(paint(ORANGE, 0.09), { transparent: true, depthWrite: false });
    const ghostly = parts.map((part) => ({ ...part, material }));
    this.#skeleton = skeleton;
    this.#feet = FEET.map((name) => skeleton.names.indexOf(name));
    this.#ghosts = new Robots(skeleton, ghostly, 4, { shadows: false, shades: false });
    this.add(this.#ghosts, this.#path, this.#contacts, this.#replans, this.#facing);
    this.renderOrder = 1;
  }

  /**
   * @param {StreamBuffer} buffer
   * @param {Qpos} qpos
   */
  show(buffer, qpos) {
    const plan = buffer.playing;
    if (plan !== this.#played.at(-1)) {
      this.#played = [...this.#played.filter(({ take }) => take === plan.take), plan].slice(
        -MAX_REPLANS,
      );
    }
    const row = Math.max(buffer.playhead - plan.start - 1, 0);
    const world = this.#skeleton.pose(qpos);
    const down = this.#feet.filter((_, point) => plan.contacts[row][point]);
    const points = down.map((joint) => new Vector3().setFromMatrixPosition(world[joint]));
    this.#contacts.show(points.map(({ x, z }) => [x, z]));
    this.#ghosts.show(plan.command ? plan.target_qpos : []);
    this.#path.show(plan.qpos.slice(row).map(ground));
    this.#replans.show(this.#played.map((each) => ground(each.qpos[0])));
    this.#facing.position.set(qpos[1], 0, qpos[0]);
    this.#facing.rotation.y = heading(qpos);
  }
}
