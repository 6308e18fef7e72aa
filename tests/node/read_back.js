// Reads exported files as other people's code does, and prints what it finds as JSON.
// Usage: node read_back.js JOBS.json, a list of {path, times, avatar}. A VRMA plays on the avatar.

import { readFileSync } from "node:fs";
import { VRMLoaderPlugin, VRMUtils } from "@pixiv/three-vrm";
import { createVRMAnimationClip, VRMAnimationLoaderPlugin } from "@pixiv/three-vrm-animation";
import validator from "gltf-validator";
import { AnimationMixer, Box3, Group, LoopOnce, Vector3 } from "three";
import { BVHLoader } from "three/addons/loaders/BVHLoader.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

globalThis.self = globalThis;

async function loadGlb(bytes) {
  const { issues } = await validator.validateBytes(new Uint8Array(bytes));
  const loader = new GLTFLoader();
  loader.register(() => ({ name: "no textures", loadTexture: async () => null }));
  loader.register((parser) => new VRMLoaderPlugin(parser));
  loader.register((parser) => new VRMAnimationLoaderPlugin(parser));
  const gltf = await loader.parseAsync(new Uint8Array(bytes).buffer, "");
  const nodes = await gltf.parser.getDependencies("node");
  const names = gltf.parser.json.nodes.map((node, index) => node.name ?? `${index}`);
  const problems = issues.messages.filter((message) => message.severity <= 1);
  return { root: gltf.scene, clip: gltf.animations[0], nodes, names, problems, ...gltf.userData };
}

async function loadVrma(bytes, avatar) {
  const { vrmAnimations, problems } = await loadGlb(bytes);
  const played = await loadGlb(readFileSync(avatar));
  VRMUtils.rotateVRM0(played.vrm);
  const clip = createVRMAnimationClip(vrmAnimations[0], played.vrm);
  return { ...played, clip, problems, update: () => played.vrm.humanoid.update() };
}

function loadBvh(bytes) {
  const { skeleton, clip } = new BVHLoader().parse(bytes.toString());
  const nodes = skeleton.bones;
  return { root: new Group().add(nodes[0]), clip, nodes, names: nodes.map((bone) => bone.name) };
}

async function readBack({ path, times, avatar }) {
  const bytes = readFileSync(path);
  const load = { bvh: loadBvh, vrma: loadVrma }[path.split(".").pop()] ?? loadGlb;
  const { root, clip, nodes, names, problems, update } = await load(bytes, avatar);
  const mixer = new AnimationMixer(root);
  const action = mixer.clipAction(clip).setLoop(LoopOnce);
  action.clampWhenFinished = true;
  const positions = times.map((time) => {
    action.reset().play();
    mixer.setTime(time);
    update?.();
    root.updateMatrixWorld(true);
    return nodes.map((node) => node.getWorldPosition(new Vector3()).toArray());
  });
  const box = new Box3().setFromObject(root, true);
  const body = box.isEmpty() ? null : [box.min.toArray(), box.max.toArray()];
  return { names, positions, problems, body };
}

const results = [];
for (const job of JSON.parse(readFileSync(process.argv[2]))) results.push(await readBack(job));
console.log(JSON.stringify(results));
