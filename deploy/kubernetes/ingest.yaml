apiVersion: apps/v1
kind: Deployment
metadata: {name: streams-ingest}
spec:
  selector:
    matchLabels: {app: streams, stage: ingest}
  template:
    metadata:
      labels: {app: streams, stage: ingest}
    spec:
      containers:
        - name: streams
          image: streams
          args: [ingest]
          envFrom:
            - configMapRef: {name: streams}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 3Gi}
          env:
            - name: STREAMS_OBFUSCATION_KEY
              valueFrom: {secretKeyRef: {name: streams, key: obfuscation-key}}
            - name: STREAMS_DB_PASSWORD
              valueFrom: {secretKeyRef: {name: streams, key: db-password}}
            - {name: STREAMS_HOST, value: 0.0.0.0}
            - {name: STREAMS_ALLOWED_HOSTS, value: streams-ingest}
          ports:
            - {name: web, containerPort: 8400}
          volumeMounts:
            - {name: work, mountPath: /work}
      volumes:
        - {name: work, persistentVolumeClaim: {claimName: streams-work}}
---
apiVersion: v1
kind: Service
metadata: {name: streams-ingest}
spec:
  selector: {app: streams, stage: ingest}
  ports:
    - {name: web, port: 8400, targetPort: web}
---
# Instances of ingest share the work folder, whose file system must have working locks.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: streams-work}
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
