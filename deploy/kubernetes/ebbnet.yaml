apiVersion: v1
kind: Service
metadata:
  name: ebbnet
  labels: {app.kubernetes.io/name: ebbnet}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # an unready daemon's metrics say why
  selector: {app.kubernetes.io/name: ebbnet}
  ports:
    - {name: metrics, port: 9464}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ebbnet
spec:
  serviceName: ebbnet
  replicas: 1  # for more, add `--fleet member` to the arguments
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: ebbnet}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ebbnet}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: ebbnet
          image: ebbnet
          args: [serve, --config, /etc/ebbnet/ebbnet.toml]
          envFrom:
            - configMapRef: {name: ebbnet-broker}
            - secretRef: {name: ebbnet-login, optional: true}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          # No limit on CPU: being throttled costs whole deadlines.
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/ebbnet, readOnly: true}
            - {name: state, mountPath: /var/lib/ebbnet}
      volumes:
        - name: settings
          configMap: {name: ebbnet}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
