# For the cluster's default ingress class. It must pass WebSockets and bodies of 8 MiB, keep the Host
# header and set X-Forwarded-For. Traefik does as it comes; the annotations are for nginx.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: motionserve
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 8m  # a session's clip
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
    nginx.org/client-max-body-size: 8m
    nginx.org/proxy-read-timeout: 3600s
    nginx.org/proxy-send-timeout: 3600s
    nginx.org/websocket-services: motionserve-serve-svc
spec:
  tls:
    - hosts: [motionserve.example.com]
      secretName: motionserve-tls
  rules:
    - host: motionserve.example.com
      http:
        # Only these are public: not /metrics, /healthz or Ray Serve's /-/ routes.
        paths:
          - path: /v1
            pathType: Prefix
            backend: &serve
              service:
                name: motionserve-serve-svc  # KubeRay makes it
                port: {number: 8000}
          - {path: /, pathType: Exact, backend: *serve}
          - {path: /static, pathType: Prefix, backend: *serve}
          - {path: /docs, pathType: Exact, backend: *serve}
          - {path: /readyz, pathType: Exact, backend: *serve}
          # ingress-nginx refuses a dot in a path of another type.
          - {path: /openapi.json, pathType: ImplementationSpecific, backend: *serve}
