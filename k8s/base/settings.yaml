# Variables of every Ray pod: any MOTIONSERVE_* setting, and HF_ENDPOINT for a mirror of the model.
# The `args` in an overlay's serve.yaml override them.
apiVersion: v1
kind: ConfigMap
metadata:
  name: motionserve-settings
data:
  MOTIONSERVE_MODEL: starter
  MOTIONSERVE_ROOT__CPUS: "0.25"
  MOTIONSERVE_POSE__CPUS: "0.5"
  MOTIONSERVE_VQ__CPUS: "0.25"
  # Ray's proxy and the ingress controller: narrow this to the cluster's own network.
  MOTIONSERVE_TRUSTED_PROXIES: >-
    ["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"]
