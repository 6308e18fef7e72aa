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
          root:
            autoscaling: {max_replicas: 8, target_requests: 1}
          pose:
            autoscaling: {max_replicas: 16, target_requests: 1}
          vq:
            autoscaling: {max_replicas: 8, target_requests: 1}
          ingress: {replicas: 2, cpus: 0.5}
          sessions: {actor_cpus: 0.25, max_actors: 4}
