# Behind Google Cloud's global load balancer, which reaches pods from outside the cluster.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: NetworkPolicy, name: ray}
    patch: |
      - op: add
        path: /spec/ingress/-
        value:
          from: [{ipBlock: {cidr: 35.191.0.0/16}}, {ipBlock: {cidr: 130.211.0.0/22}}]
          ports: [{port: 8000}]
  # It ends X-Forwarded-For with its own public address, after the visitor's.
  - target: {kind: ConfigMap, name: motionserve-settings}
    patch: |
      - {op: add, path: /data/MOTIONSERVE_TRUSTED_HOPS, value: "1"}
