# What the deployments of all three stages share.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9400"}
    spec:
      # A service named streams would otherwise set STREAMS_PORT.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: tmp, emptyDir: {}}
      containers:
        - name: streams
          ports:
            - {name: metrics, containerPort: 9400}
          # An outage makes /health fail, and a restart would not mend that.
          readinessProbe:
            httpGet: {path: /health, port: metrics}
          livenessProbe:
            tcpSocket: {port: metrics}
            initialDelaySeconds: 30
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
