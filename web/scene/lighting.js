/** Studio lighting: a directional light for shadows, and soft boxes for the metal to reflect. */

import { DirectionalLight, Group, MeshStandardMaterial, Vector3 } from "../vendor/three.min.js";

/** @import { MeshStandardMaterialParameters } from "../vendor/three.min.js" */

/** How far from the camera's centre shadows are drawn, in metres. */
export const SHADOW_RADIUS = 2;

const SUN = new Vector3(1.6, 4, 2.2);

// A formula stands in for an environment map, which takes seconds to blur without a GPU.
const STUDIO = `
  float softBox(vec3 ray, vec3 towards, float roughness) {
    float blur = 0.03 + 0.9 * roughness * roughness, size = 0.12 + 0.4 * blur;
    float away = 1.0 - dot(ray, normalize(towards));
    return 0.12 / size * (1.0 - smoothstep(size - blur, size + blur, away));
  }

  vec3 studio(vec3 inView, float roughness) {
    vec3 ray = normalize((vec4(inView, 0.0) * viewMatrix).xyz);
    float height = smoothstep(-0.4 - 0.6 * roughness, 0.4 + 0.6 * roughness, ray.y);
    return vec3(0.96, 1.0, 1.07) * mix(0.2, 0.6, height)
      + vec3(2.2, 2.1, 2.0) * softBox(ray, vec3(${SUN.toArray()}), roughness)
      + vec3(1.3, 1.45, 1.7) * softBox(ray, vec3(-3.0, 0.8, 1.0), roughness)
      + vec3(1.7, 1.8, 2.0) * softBox(ray, vec3(1.0, 1.0, -3.0), roughness)
      + vec3(0.9, 0.9, 0.9) * softBox(ray, vec3(3.0, 0.0, 1.5), roughness);
  }`;
const STUDIO_LIGHT = `
  irradiance += PI * studio(geometryNormal, 1.0);
  radiance += studio(reflect(-geometryViewDir, geometryNormal), material.roughness);`;

/** The light that casts shadows. Keep it at the camera's centre. */
export class Sun extends Group {
  #light = new DirectionalLight(0xfff6ea, 1.5);

  constructor() {
    super();
    const light = this.#light;
    light.position.copy(SUN);
    light.castShadow = true;
    light.shadow.mapSize.set(1024, 1024);
    Object.assign(light.shadow, { radius: 3.5, bias: -0.0002, normalBias: 0.008 });
    this.add(light, light.target).setSize(1);
  }

  /** @param {number} size It multiplies `SHADOW_RADIUS`, and the height that casts shadows. */
  setSize(size) {
    const { camera } = this.#light.shadow;
    const [near, far, edge] = [size, 9 * size, SHADOW_RADIUS * size];
    Object.assign(camera, { near, far, left: -edge, right: edge, bottom: -edge, top: edge });
    camera.updateProjectionMatrix();
    this.scale.setScalar(size);
  }
}

/**
 * A standard material that is also lit by the soft boxes.
 * @param {MeshStandardMaterialParameters} parameters
 */
export function studioMaterial(parameters) {
  return lightByStudio(new MeshStandardMaterial(parameters));
}

/**
 * Adds the soft boxes' light to a material, and returns it.
 * @param {MeshStandardMaterial} material
 */
export function lightByStudio(material) {
  material.onBeforeCompile = (shader) => {
    shader.fragmentShader = shader.fragmentShader
      .replace("void main() {", `${STUDIO}\n$&`)
      .replace("#include <lights_fragment_maps>", STUDIO_LIGHT);
  };
  return material;
}
