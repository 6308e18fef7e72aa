# redis-sessions holds the sessions. redis-ray holds Ray's own state, so that the workers go on
# serving while the head is replaced.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Service
    metadata:
      name: redis-sessions
    spec:
      selector: &sessions
        app.kubernetes.io/component: redis
        app.kubernetes.io/instance: sessions
      ports: &ports
        - {name: redis, port: 6379}

  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: redis-sessions
    spec:
      serviceName: redis-sessions
      selector: {matchLabels: *sessions}
      volumeClaimTemplates: &claims
        - metadata: {name: data}
          spec:
            accessModes: [ReadWriteOnce]
            resources:
              requests: {storage: 4Gi}
      template:
        metadata: {labels: *sessions}
        spec:
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext: &non-root
            runAsNonRoot: true
            runAsUser: 999
            runAsGroup: 999
            fsGroup: 999
            seccompProfile: {type: RuntimeDefault}
          containers:
            - env:
                - name: REDISCLI_AUTH
                  valueFrom:
                    secretKeyRef: {name: motionserve, key: redis-password}
              <<: &redis
                name: redis
                image: redis:7.4-alpine
                command: [redis-server]
                args:
                  - --requirepass
                  - $(REDISCLI_AUTH)
                  - --dir
                  - /data
                  - --appendonly
                  - "yes"
                  - --save
                  - ""
                  - --maxmemory
                  - 512mb
                ports:
                  - {name: redis, containerPort: 6379}
                volumeMounts:
                  - {name: data, mountPath: /data}
                securityContext:
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
                  capabilities: {drop: [ALL]}
                livenessProbe:
                  tcpSocket: {port: redis}
                readinessProbe:
                  exec:
                    command: [sh, -c, redis-cli ping | grep -q PONG]
                  periodSeconds: 2
                  timeoutSeconds: 2
                resources:
                  requests: {cpu: 100m, memory: 256Mi}
                  limits: {memory: 1Gi}

  - apiVersion: v1
    kind: Service
    metadata:
      name: redis-ray
    spec:
      selector: &ray
        app.kubernetes.io/component: redis
        app.kubernetes.io/instance: ray
      ports: *ports

  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: redis-ray
    spec:
      serviceName: redis-ray
      selector: {matchLabels: *ray}
      volumeClaimTemplates: *claims
      template:
        metadata: {labels: *ray}
        spec:
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext: *non-root
          containers:
            - env:
                - name: REDISCLI_AUTH
                  valueFrom:
                    secretKeyRef: {name: motionserve, key: ray-redis-password}
              <<: *redis
