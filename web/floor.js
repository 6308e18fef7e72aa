/** The ground: an endless grid, the shadows on it, and a ring that shows the command. */

import {
  CircleGeometry,
  Color,
  Group,
  InstancedMesh,
  Matrix4,
  Mesh,
  MeshBasicMaterial,
  RingGeometry,
  ShaderMaterial,
  ShadowMaterial,
  Vector3,
} from "./vendor/three.min.js";

/** @import { BufferGeometry, Material } from "./vendor/three.min.js" */
/** @import { Command, Direction } from "./wire.js" */

const INK = 0x24344d;
export const ACCENT = 0x0a74da;
const GRID_RADIUS = 16; // m
const RING_RADIUS = 0.46;
const SOLE = new Vector3(0, -0.035, 0.04); // its middle, from the ankle
const SHADE_SIZE = new Vector3(0.11, 1, 0.2);
const SHADE_HEIGHT = 0.12; // a foot this high has none

const GRID = {
  uniforms: { ink: { value: new Color(INK) }, radius: { value: GRID_RADIUS } },
  vertexShader: `
    varying vec2 place, fromCentre;
    void main() {
      place = (modelMatrix * vec4(position, 1.0)).xz;
      fromCentre = position.xz;
      gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
    }`,
  fragmentShader: `
    uniform vec3 ink;
    uniform float radius;
    varying vec2 place, fromCentre;

    // Lines about a pixel wide, which fade out before they crowd into a pattern.
    float lines(float spacing) {
      vec2 cells = place / spacing, pixel = fwidth(cells);
      vec2 cover = 1.0 - min(abs(fract(cells - 0.5) - 0.5) / pixel, 1.0);
      cover *= 1.0 - smoothstep(0.03, 0.3, pixel);
      return max(cover.x, cover.y);
    }

    void main() {
      float near = 1.0 - smoothstep(0.0, radius, length(fromCentre));
      float grid = max(0.24 * lines(1.0), 0.09 * near * lines(0.5));
      gl_FragColor = vec4(ink, near * (near * grid + 0.05));
      #include <colorspace_fragment>
    }`,
};

const FOOT_SHADE = {
  uniforms: { ink: GRID.uniforms.ink },
  vertexShader: `
    varying vec2 fromCentre;
    void main() {
      fromCentre = position.xz;
      gl_Position = projectionMatrix * modelViewMatrix * instanceMatrix * vec4(position, 1.0);
    }`,
  fragmentShader: `
    uniform vec3 ink;
    varying vec2 fromCentre;
    void main() {
      gl_FragColor = vec4(ink, 0.55 * pow(1.0 - smoothstep(0.1, 1.0, length(fromCentre)), 1.5));
      #include <colorspace_fragment>
    }`,
};

/** Put it under the camera's centre: the grid's lines stay where they are in the world. */
export class Floor extends Group {
  /** @param {number} shadowRadius */
  constructor(shadowRadius) {
    super();
    const shadows = decal(
      new CircleGeometry(shadowRadius),
      new ShadowMaterial({ color: INK, opacity: 0.26 }),
    );
    shadows.receiveShadow = true;
    this.add(decal(new CircleGeometry(GRID_RADIUS), new ShaderMaterial(GRID)), shadows);
  }
}

/** The dark under a sole, which shrinks as the foot lifts. Without it a robot seems to hover. */
export class FootShades extends InstancedMesh {
  /** @param {number} capacity */
  constructor(capacity) {
    const { geometry, material } = decal(new CircleGeometry(1, 16), new ShaderMaterial(FOOT_SHADE));
    super(geometry, material, capacity);
    this.frustumCulled = false;
  }

  /**
   * @param {number} index
   * @param {Matrix4} ankle Its transform in the world.
   */
  place(index, ankle) {
    const sole = SOLE.clone().applyMatrix4(ankle);
    const ahead = new Vector3().setFromMatrixColumn(ankle, 2);
    const size = Math.min(Math.max(1 - sole.y / SHADE_HEIGHT, 0), 1);
    const matrix = new Matrix4().makeRotationY(Math.atan2(ahead.x, ahead.z));
    matrix.scale(SHADE_SIZE.clone().multiplyScalar(size)).setPosition(sole.setY(0));
    this.setMatrixAt(index, matrix);
  }
}

/** A ring round the robot, with an arrowhead for the way to go and an arc for the way to face. */
export class Compass extends Group {
  #move;
  #face;

  constructor() {
    super();
    const ahead = -Math.PI / 2; // of a shape that is drawn upright and then laid down
    /** @param {number} opacity */
    const paint = (opacity) => new MeshBasicMaterial({ color: ACCENT, opacity, toneMapped: false });
    const ring = new RingGeometry(RING_RADIUS - 0.003, RING_RADIUS + 0.003, 96);
    const head = new CircleGeometry(0.06, 3, ahead).translate(0, -RING_RADIUS - 0.06, 0);
    const arc = new RingGeometry(RING_RADIUS - 0.014, RING_RADIUS + 0.014, 16, 1, ahead - 0.4, 0.8);
    this.#move = decal(head, paint(0.85));
    this.#face = decal(arc, paint(0.85));
    this.add(decal(ring, paint(0.4)), this.#move, this.#face);
    this.renderOrder = 1;
  }

  /**
   * @param {[x: number, z: number]} place
   * @param {Command | null} command
   */
  show([x, z], command) {
    this.position.set(x, 0, z);
    point(this.#move, command?.move);
    point(this.#face, command?.face);
  }
}

/**
 * @param {Mesh} mark
 * @param {Direction} direction
 */
function point(mark, [x, z] = [0, 0]) {
  mark.visible = x !== 0 || z !== 0;
  mark.rotation.y = Math.atan2(x, z);
}

/**
 * A flat shape laid on the ground. None writes depth, so that they do not flicker in one plane.
 * @param {BufferGeometry} geometry
 * @param {Material} material
 */
export function decal(geometry, material) {
  material.transparent = true;
  material.depthWrite = false;
  return new Mesh(geometry.rotateX(-Math.PI / 2), material);
}
