# The service answers under this name, and under that of its Service. Keep it as in ingress.yaml.
apiVersion: v1
kind: ConfigMap
metadata:
  name: motionserve
data:
  host: motionserve.example.com
