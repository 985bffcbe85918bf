apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubedrift-watcher
spec:
  replicas: 1
  # A new watcher is not ready while a manifest is broken, and the old one must not stay on beside it.
  strategy:
    type: Recreate
  template:
    spec:
      serviceAccountName: kubedrift-watcher
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: watcher
          image: kubedrift
          # A .kubedrift.yaml in the ConfigMap is found here.
          workingDir: /manifests
          args: [watch, --filename=., --output=json, "--listen=:9847"]
          env:
            # The namespace of manifests that name none, which would otherwise be the watcher's own.
            - name: POD_NAMESPACE
              value: default
          ports:
            - name: metrics
              containerPort: 9847
          # A restart does not bring a cluster back, so liveness asks only whether the loop turns.
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            initialDelaySeconds: 10
            periodSeconds: 30
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: manifests, mountPath: /manifests, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: manifests
          configMap:
            name: kubedrift-manifests
        - name: scratch
          emptyDir:
            sizeLimit: 128Mi
---
apiVersion: v1
kind: Service
metadata:
  name: kubedrift-watcher
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "9847"
spec:
  clusterIP: None
  # The metrics matter most when the watcher is not healthy.
  publishNotReadyAddresses: true
  ports:
    - {name: metrics, port: 9847, targetPort: metrics}
