# Behind an AWS Application Load Balancer, which reaches pods from its subnets in the VPC.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  # Narrow these to its subnets: whoever is in them can claim to forward for any address.
  - target: {kind: NetworkPolicy, name: ray}
    patch: |
      - op: add
        path: /spec/ingress/-
        value:
          from:
            - ipBlock: {cidr: 10.0.0.0/8}
            - ipBlock: {cidr: 172.16.0.0/12}
            - ipBlock: {cidr: 192.168.0.0/16}
          ports: [{port: 8000}]
  - target: {kind: Ingress}
    patch: |
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata:
        name: motionserve
        annotations:
          alb.ingress.kubernetes.io/scheme: internet-facing
          alb.ingress.kubernetes.io/target-type: ip
          alb.ingress.kubernetes.io/healthcheck-path: /-/healthz
          alb.ingress.kubernetes.io/load-balancer-attributes: idle_timeout.timeout_seconds=120
