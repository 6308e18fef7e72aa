/** The ground: an endless grid, and the shadows on it. */

import {
  CircleGeometry,
  Color,
  Group,
  InstancedMesh,
  Matrix4,
  Mesh,
  ShaderMaterial,
  ShadowMaterial,
  Vector3,
} from "../vendor/three.min.js";

/** @import { BufferGeometry, Material } from "../vendor/three.min.js" */

const LINE_COLOR = 0x24344d;
const GRID_RADIUS = 16; // m
const SOLE = new Vector3(0, -0.035, 0.04); // m, from the ankle to the middle of the sole
const CONTACT_SHADOW_SIZE = new Vector3(0.11, 1, 0.2);
const CONTACT_SHADOW_HEIGHT = 0.12; // m; a foot this high casts none

const GRID = {
  uniforms: { lineColor: { value: new Color(LINE_COLOR) }, radius: { value: GRID_RADIUS } },
  vertexShader: `
    varying vec2 place, fromCentre;
    void main() {
      place = (modelMatrix * vec4(position, 1.0)).xz;
      fromCentre = position.xz;
      gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
    }`,
  fragmentShader: `
    uniform vec3 lineColor;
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
      gl_FragColor = vec4(lineColor, near * (near * grid + 0.05));
      #include <colorspace_fragment>
    }`,
};

const CONTACT_SHADOW = {
  uniforms: { lineColor: GRID.uniforms.lineColor },
  vertexShader: `
    varying vec2 fromCentre;
    void main() {
      fromCentre = position.xz;
      gl_Position = projectionMatrix * modelViewMatrix * instanceMatrix * vec4(position, 1.0);
    }`,
  fragmentShader: `
    uniform vec3 lineColor;
    varying vec2 fromCentre;
    void main() {
      gl_FragColor = vec4(lineColor, 0.55 * pow(1.0 - smoothstep(0.1, 1.0, length(fromCentre)), 1.5));
      #include <colorspace_fragment>
    }`,
};

/** Keep it under the camera's centre. The grid's lines stay fixed in the world. */
export class Floor extends Group {
  /** @param {number} shadowRadius In metres. */
  constructor(shadowRadius) {
    super();
    this.shadows = decal(
      new CircleGeometry(shadowRadius),
      new ShadowMaterial({ color: LINE_COLOR, opacity: 0.26 }),
    );
    this.shadows.receiveShadow = true;
    this.add(decal(new CircleGeometry(GRID_RADIUS), new ShaderMaterial(GRID)), this.shadows);
  }
}

/** Blob shadows under the soles, which shrink as a foot lifts. Without them robots seem to hover. */
export class ContactShadows extends InstancedMesh {
  /** @param {number} capacity */
  constructor(capacity) {
    const { geometry, material } = decal(
      new CircleGeometry(1, 16),
      new ShaderMaterial(CONTACT_SHADOW),
    );
    super(geometry, material, capacity);
    this.frustumCulled = false;
  }

  /**
   * Puts a shadow under a foot.
   * @param {number} index
   * @param {Matrix4} ankle Its transform in the world.
   */
  setFoot(index, ankle) {
    const sole = SOLE.clone().applyMatrix4(ankle);
    const ahead = new Vector3().setFromMatrixColumn(ankle, 2);
    const size = Math.min(Math.max(1 - sole.y / CONTACT_SHADOW_HEIGHT, 0), 1);
    const matrix = new Matrix4().makeRotationY(Math.atan2(ahead.x, ahead.z));
    matrix.scale(CONTACT_SHADOW_SIZE.clone().multiplyScalar(size)).setPosition(sole.setY(0));
    this.setMatrixAt(index, matrix);
  }
}

/**
 * A flat shape laid on the ground. Decals write no depth, which avoids z-fighting between them.
 * @param {BufferGeometry} geometry
 * @param {Material} material
 */
export function decal(geometry, material) {
  material.transparent = true;
  material.depthWrite = false;
  return new Mesh(geometry.rotateX(-Math.PI / 2), material);
}
