apiVersion: v1
kind: Namespace
metadata:
  name: motionserve
  labels:
    pod-security.kubernetes.io/enforce: restricted
