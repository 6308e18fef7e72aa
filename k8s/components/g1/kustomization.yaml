# The released model in place of the starter: every Ray pod downloads it, and gets room for it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ConfigMap, name: motionserve-settings}
    patch: |
      - {op: add, path: /data/MOTIONSERVE_MODEL, value: g1}
      - {op: add, path: /data/MOTIONSERVE_ROOT__CPUS, value: "1"}
      - {op: add, path: /data/MOTIONSERVE_POSE__CPUS, value: "2"}
      - {op: add, path: /data/MOTIONSERVE_VQ__CPUS, value: "1"}
  - target: {kind: RayService}
    path: pods.yaml
replacements:
  - source:
      kind: RayService
      fieldPath: spec.rayClusterConfig.headGroupSpec.template.spec.initContainers
    targets:
      - select: {kind: RayService}
        fieldPaths: ["spec.rayClusterConfig.workerGroupSpecs.*.template.spec.initContainers"]
