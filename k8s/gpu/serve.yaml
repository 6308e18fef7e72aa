apiVersion: ray.io/v1
kind: RayService
metadata:
  name: motionserve
  namespace: motionserve
spec:
  serveConfigV2: |
    proxy_location: EveryNode
    http_options: {host: 0.0.0.0, port: 8000}
    applications:
      - name: motionserve
        import_path: motionserve.deployments:build
        deployments:
          - {name: Ingress, max_replicas_per_node: 1}
          # After a change of settings, a stage serves until its replacement is ready.
          - {name: Root, max_surge_percent: 25}
          - {name: Pose, max_surge_percent: 25}
          - {name: Vq, max_surge_percent: 25}
        args:  # the service's settings; more are in base/settings.yaml
          device: cuda
          # The first replicas share one GPU. They reserve no CPU, as its pod offers none.
          root:
            cpus: 0
            gpus: 0.25
            autoscaling: {max_replicas: 2, target_requests: 8}
          pose:
            cpus: 0
            gpus: 0.5
            batch_wait_seconds: 0.002
            autoscaling: {max_replicas: 6, target_requests: 8}
          vq:
            cpus: 0
            gpus: 0.25
            autoscaling: {max_replicas: 2, target_requests: 8}
          ingress: {replicas: 2, cpus: 0.5}
          sessions: {actor_cpus: 0.25, max_actors: 8}
