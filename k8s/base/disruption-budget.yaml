# The head and each Redis are single pods, which a budget would keep from ever being drained.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cpu-workers
spec:
  minAvailable: 1  # maxUnavailable needs a scale subresource, which a RayCluster lacks
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: ray
      ray.io/group: cpu
