apiVersion: ray.io/v1
kind: RayService
metadata:
  name: motionserve
spec:
  excludeHeadPodFromServeSvc: true
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions:
      mode: token  # KubeRay makes the token
    gcsFaultToleranceOptions:
      redisAddress: redis-ray:6379
      redisPassword:
        valueFrom:
          secretKeyRef: {name: motionserve, key: ray-redis-password}
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 300
      resources:
        requests: {cpu: 100m, memory: 512Mi}
        limits: {memory: 512Mi}
      securityContext: &confined
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: tmp, mountPath: /tmp, subPath: autoscaler}

    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # everything of ours reserves some CPU or GPU, and so stays off the head
        dashboard-host: 0.0.0.0
        object-store-memory: &object-store "209715200"  # by default, 30% of the pod's memory
      template:
        metadata: &metadata
          labels:
            app.kubernetes.io/part-of: motionserve
            app.kubernetes.io/component: ray
        spec:
          # A Service's variables, such as MOTIONSERVE_PORT, would be read as settings.
          enableServiceLinks: false
          securityContext: &non-root
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          volumes: &volumes
            - {name: cache, emptyDir: {}}
            - {name: tmp, emptyDir: {}}
          # The image has the solvers compiled, in the folder that the volume is about to hide.
          initContainers: &prepare
            - name: copy-solvers
              image: motionserve:cpu
              command: [cp, -r, /cache/numba, /volume]
              securityContext: *confined
              volumeMounts:
                - {name: cache, mountPath: /volume}
              resources:
                requests: {cpu: 100m, memory: 64Mi}
                limits: {memory: 64Mi}
          containers:
            - name: ray
              image: motionserve:cpu
              securityContext: *confined
              volumeMounts: &mounts
                - {name: cache, mountPath: /cache}
                - {name: tmp, mountPath: /tmp}
              envFrom: &settings
                - configMapRef: {name: motionserve-settings}
              env: &env
                - {name: RAY_SERVE_ENABLE_HA_PROXY, value: "1"}
                - {name: RAY_SERVE_THROUGHPUT_OPTIMIZED, value: "1"}
                # With ray_bootstrap_config.yaml in the image's HOME, these keep Ray from calling out.
                - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
                - {name: RAY_USAGE_STATS_REPORT_URL, value: disabled}
                - name: PUBLIC_HOST
                  valueFrom:
                    configMapKeyRef: {name: motionserve, key: host}
                # Probes, and scrapes of a pod, come by IP address, which is always allowed.
                - name: MOTIONSERVE_ALLOWED_HOSTS
                  value: >-
                    ["$(PUBLIC_HOST)", "motionserve-serve-svc", "motionserve-serve-svc.motionserve",
                    "motionserve-serve-svc.motionserve.svc",
                    "motionserve-serve-svc.motionserve.svc.cluster.local"]
                - name: SESSIONS_PASSWORD
                  valueFrom:
                    secretKeyRef: {name: motionserve, key: redis-password}
                - name: MOTIONSERVE_REDIS_URL
                  value: redis://:$(SESSIONS_PASSWORD)@redis-sessions:6379/0
                - name: MOTIONSERVE_API_KEY
                  valueFrom:
                    secretKeyRef: {name: motionserve, key: api-key, optional: true}
                - name: MOTIONSERVE_ADMIN_KEY
                  valueFrom:
                    secretKeyRef: {name: motionserve, key: admin-key, optional: true}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              # KubeRay's own probes can call wget, which is not in the image.
              livenessProbe: &ray-lives
                httpGet: {path: /api/healthz, port: 52365}
                initialDelaySeconds: 30
                periodSeconds: 5
                timeoutSeconds: 5
                failureThreshold: 120  # a worker outlasts the replacement of the head
              readinessProbe:
                httpGet: {path: /api/healthz, port: 52365}
                periodSeconds: 5
                timeoutSeconds: 5
              resources:
                requests: {cpu: 500m, memory: 2560Mi}
                limits: {cpu: "2", memory: 2560Mi}

    workerGroupSpecs:
      - groupName: cpu
        minReplicas: 2
        maxReplicas: 16
        rayStartParams:
          object-store-memory: *object-store
        template:
          metadata: *metadata
          spec:
            enableServiceLinks: false
            automountServiceAccountToken: false
            securityContext: *non-root
            volumes: *volumes
            initContainers: *prepare
            topologySpreadConstraints:
              - topologyKey: kubernetes.io/hostname
                maxSkew: 1
                whenUnsatisfiable: ScheduleAnyway
                labelSelector:
                  matchLabels: {ray.io/group: cpu}
            containers:
              - name: ray
                image: motionserve:cpu
                securityContext: *confined
                volumeMounts: *mounts
                envFrom: *settings
                env: *env
                ports: &serve-port
                  - {name: serve, containerPort: 8000}
                livenessProbe: *ray-lives
                # Not /readyz: it answers for the whole service, and would take every pod out at once.
                readinessProbe: &proxy-answers
                  httpGet: {path: /-/healthz, port: 8000}
                  periodSeconds: 5
                  timeoutSeconds: 5
                  failureThreshold: 1
                resources:
                  requests: {cpu: "1", memory: 3Gi}  # so that it fits a node of two CPUs
                  limits: {cpu: "2", memory: 3Gi}

      - groupName: gpu
        minReplicas: 1
        maxReplicas: 4
        rayStartParams:
          num-cpus: "0"  # so that no session keeps a GPU from being given back
          object-store-memory: *object-store
        template:
          metadata: *metadata
          spec:
            enableServiceLinks: false
            automountServiceAccountToken: false
            securityContext: *non-root
            volumes: *volumes
            initContainers: *prepare
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray
                image: motionserve-cuda:gpu
                securityContext: *confined
                volumeMounts: *mounts
                envFrom: *settings
                env: *env
                ports: *serve-port
                livenessProbe: *ray-lives
                readinessProbe: *proxy-answers
                resources:
                  requests: {cpu: "3", memory: 12Gi}
                  limits: {memory: 12Gi, nvidia.com/gpu: 1}
