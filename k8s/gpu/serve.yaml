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
        args:  # the service's settings
          model: g1
          # Ray's proxy and the ingress controller: narrow this to the cluster's own network.
          trusted_proxies: [10.0.0.0/8, 100.64.0.0/10, 172.16.0.0/12, 192.168.0.0/16, "fc00::/7"]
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
          ingress: {replicas: 2, cpus: 1}
          sessions: {actor_cpus: 0.25, max_actors: 64, max_active: 400}
