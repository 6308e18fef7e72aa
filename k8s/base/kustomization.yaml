# What the cpu and gpu overlays share. Each adds the Serve configuration.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: motionserve
resources:
  - namespace.yaml
  - rayservice.yaml
  - redis.yaml
  - host.yaml
  - settings.yaml
  - ingress.yaml
  - network-policies.yaml
  - disruption-budget.yaml
labels:
  - pairs:
      app.kubernetes.io/part-of: motionserve
