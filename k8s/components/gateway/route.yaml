apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: motionserve
  namespace: motionserve
  labels:
    app.kubernetes.io/part-of: motionserve
spec:
  parentRefs:
    - {name: public, namespace: gateway, sectionName: https}
  hostnames: [motionserve.example.com]
  rules:
    # Only these are public: not /metrics, /healthz or Ray Serve's /-/ routes.
    - matches:
        - path: {type: PathPrefix, value: /v1}
        - path: {type: Exact, value: /}
        - path: {type: PathPrefix, value: /static}
        - path: {type: Exact, value: /docs}
        - path: {type: Exact, value: /readyz}
        - path: {type: Exact, value: /openapi.json}
      backendRefs:
        - {name: motionserve-serve-svc, port: 8000}  # KubeRay makes it
      timeouts: {request: 0s}  # streams do not end, and the service limits its jobs itself
