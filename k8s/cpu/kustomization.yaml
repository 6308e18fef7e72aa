apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - path: serve.yaml
  - target: {kind: RayService}
    patch: |
      - {op: test, path: /spec/rayClusterConfig/workerGroupSpecs/1/groupName, value: gpu}
      - {op: remove, path: /spec/rayClusterConfig/workerGroupSpecs/1}
