apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ray
spec:
  podSelector:
    matchLabels: &ray
      app.kubernetes.io/component: ray
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {matchLabels: *ray}
    # The ingress controller and Prometheus. Their X-Forwarded-For is believed.
    - from:
        - namespaceSelector:
            matchLabels: {motionserve/client: "true"}
      ports: [{port: 8000}]
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/component: kuberay-operator}
      ports: [{port: 8000}, {port: 8265}]
  egress:
    - to:
        - podSelector: {matchLabels: *ray}
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: redis}
      ports: [{port: 6379}]
    # DNS, the model's download, and the autoscaler's calls to Kubernetes. Cloud metadata services
    # are on port 80.
    - ports: [{port: 53, protocol: UDP}, {port: 53}, {port: 443}, {port: 6443}, {port: 8443}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: redis}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: ray}
      ports: [{port: 6379}]
