/** The room's props: obstacles, seats and other objects. They are one mesh, over soft shadows. */

import {
  BoxGeometry,
  Color,
  CylinderGeometry,
  Float32BufferAttribute,
  Matrix4,
  Mesh,
  Vector3,
  mergeGeometries,
} from "../vendor/three.min.js";
import { ContactShadows } from "./floor.js";
import { studioMaterial } from "./lighting.js";

/** @import { RoomProps, Shape } from "../client/api.js" */
/** @import { Command, GroundVector } from "../client/index.js" */
/** @import { BufferGeometry, Raycaster } from "../vendor/three.min.js" */

const [STONE, WOOD, USABLE] = [0xaab4c2, 0xb98d62, 0x3f7fd0].map((hex) => new Color(hex));
const [BOARD, LEG] = [0.05, 0.05]; // m thick
const MAX_TABLE_HEIGHT = 0.8; // m; a box that is higher, or narrower than this, is solid
const MIN_TABLE_WIDTH = 0.35; // m
const SHADOW_MARGIN = 0.35; // m
const CLEARANCE = 0.25; // m from a prop, within which the server takes no goal

/** Its `position` is the room's origin. Its methods take and give the session's coordinates. */
export class Props extends Mesh {
  /** @type {RoomProps} */
  #props = { obstacles: [], objects: [] };

  constructor() {
    super(undefined, studioMaterial({ vertexColors: true, roughness: 0.75 }));
    this.castShadow = this.receiveShadow = true;
    this.visible = false;
  }

  /** @param {RoomProps} props */
  furnish(props) {
    this.#props = props;
    const parts = [
      ...props.obstacles.flatMap((shape) => partsOf(shape, isTable(shape) ? WOOD : STONE)),
      ...props.objects.flatMap(({ shape }) => (shape ? partsOf(shape, USABLE) : [])),
    ];
    this.geometry.dispose();
    if (parts.length) this.geometry = mergeGeometries(parts);

    // The sun's shadows end near the robot, and beyond that the props would seem to hover.
    const shadows = new ContactShadows(this.#shapes.length);
    this.#shapes.forEach(({ box, circle: [x, z, radius] = box ?? [] }, index) => {
      const [across, along] = box ? [box[2] / 2, box[3] / 2] : [radius, radius];
      const size = new Vector3(across, 1, along).addScalar(SHADOW_MARGIN);
      const turned = new Matrix4().makeRotationY(box?.[4] ?? 0);
      shadows.setMatrixAt(index, turned.scale(size).setPosition(x, 0, z));
    });
    this.clear().add(shadows);
  }

  /** @param {GroundVector | null} origin The session's place in the room. Null hides the props. */
  seenFrom(origin) {
    this.visible = origin !== null && this.#shapes.length > 0;
    if (origin) this.position.set(-origin[0], 0, -origin[1]);
    this.updateMatrixWorld();
  }

  /**
   * What a click along a ray asks for, if it is on a prop: to use an object, or to go to an
   * obstacle, which the server refuses with its reason.
   * @param {Raycaster} caster
   * @returns {Command | null}
   */
  commandAt(caster) {
    const hit = this.visible && caster.intersectObject(this, false)[0]?.point;
    if (!hit) return null;
    const point = hit.clone().sub(this.position);
    const object = this.#props.objects.find(({ shape }) => shape && distance(shape, point) < 0.01);
    return object ? this.#use(object) : { go_to: [hit.x, hit.z] };
  }

  /**
   * The command to sit on the seat that is nearest, if there is one within a range.
   * @param {GroundVector} place
   * @param {number} range In metres.
   */
  nearestSeat([x, z], range) {
    const away = (/** @type {Command} */ { at = [0, 0, 0] }) => Math.hypot(at[0] - x, at[1] - z);
    const seats = this.#props.objects.filter(({ action }) => this.visible && action === "sit");
    const near = seats.map((seat) => this.#use(seat)).filter((seat) => away(seat) < range);
    return near.sort((a, b) => away(a) - away(b)).at(0) ?? null;
  }

  /** @param {GroundVector} place Whether a path may lead through it. */
  isFree([x, z]) {
    const point = new Vector3(x, 0, z).sub(this.position);
    return !this.visible || this.#shapes.every((shape) => distance(shape, point) > CLEARANCE);
  }

  get #shapes() {
    const { obstacles, objects } = this.#props;
    return [...obstacles, ...objects.flatMap(({ shape }) => shape ?? [])];
  }

  /**
   * @param {RoomProps["objects"][number]} object
   * @returns {Command}
   */
  #use({ action, at: [x, z, heading], height, hold, loop }) {
    return { action, at: [x + this.position.x, z + this.position.z, heading], height, hold, loop };
  }
}

/** @param {Shape} shape */
function isTable({ box, height }) {
  return Boolean(box && height <= MAX_TABLE_HEIGHT && Math.min(box[2], box[3]) >= MIN_TABLE_WIDTH);
}

/**
 * Metres along the floor from a shape's edge to a point; not above zero inside it.
 * @param {Shape} shape
 * @param {Vector3} point
 */
function distance({ box, circle = [0, 0, 0] }, point) {
  if (!box) return Math.hypot(point.x - circle[0], point.z - circle[1]) - circle[2];
  const [x, z, width, depth, heading] = box;
  const local = new Vector3(point.x - x, 0, point.z - z).applyAxisAngle(Mesh.DEFAULT_UP, -heading);
  const beyond = [Math.abs(local.x) - width / 2, Math.abs(local.z) - depth / 2];
  return Math.hypot(...beyond.map((metres) => Math.max(metres, 0)));
}

/**
 * A pillar, a block, or a board on four legs.
 * @param {Shape} shape
 * @param {Color} color
 * @returns {BufferGeometry[]}
 */
function partsOf(shape, color) {
  const { box, circle = [0, 0, 0], height } = shape;
  const [x, z, width, depth, heading = 0] = box ?? circle;
  /** @type {BufferGeometry[]} */
  const parts = [];
  if (isTable(shape)) {
    parts.push(new BoxGeometry(width, BOARD, depth).translate(0, height - BOARD / 2, 0));
    for (const across of [LEG - width / 2, width / 2 - LEG]) {
      for (const along of [LEG - depth / 2, depth / 2 - LEG]) {
        const length = height - BOARD;
        parts.push(new BoxGeometry(LEG, length, LEG).translate(across, length / 2, along));
      }
    }
  } else {
    const solid = box
      ? new BoxGeometry(width, height, depth)
      : new CylinderGeometry(circle[2], circle[2], height, 40);
    parts.push(solid.translate(0, height / 2, 0));
  }
  return parts.map((part) => {
    const colors = Array.from({ length: part.attributes.position.count }, () => color.toArray());
    part.setAttribute("color", new Float32BufferAttribute(colors.flat(), 3));
    return part.rotateY(heading).translate(x, 0, z);
  });
}
