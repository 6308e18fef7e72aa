# Ray builds the application on any pod, so the head needs the model too.
- op: add
  path: /spec/rayClusterConfig/headGroupSpec/template/spec/initContainers/-
  value:
    name: pull-model
    image: motionserve:cpu
    # KubeRay would replace a pod that failed, and with it the log and what had been downloaded.
    # Its clean-up job has the head's containers, and needs no model.
    command: [sh, -c]
    args:
      - |
        trap 'exit 143' TERM
        [ -n "$JOB_NAME" ] && exit
        until motionserve model pull g1; do sleep "$RETRY_SECONDS" & wait; done
    envFrom:
      - configMapRef: {name: motionserve-settings}
    env:
      - {name: RETRY_SECONDS, value: "60"}
      - name: JOB_NAME
        valueFrom:
          fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}
      - name: HF_TOKEN
        valueFrom:
          secretKeyRef: {name: motionserve, key: hf-token, optional: true}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    volumeMounts:
      - {name: cache, mountPath: /cache}
      - {name: tmp, mountPath: /tmp}
    resources:
      requests: {cpu: 250m, memory: 3Gi}
      limits: {memory: 3Gi}
- {op: test, path: /spec/rayClusterConfig/workerGroupSpecs/0/groupName, value: cpu}
- op: replace
  path: /spec/rayClusterConfig/workerGroupSpecs/0/template/spec/containers/0/resources
  value:
    requests: {cpu: "3", memory: 8Gi}  # so that it fits a node of four CPUs
    limits: {cpu: "4", memory: 8Gi}
