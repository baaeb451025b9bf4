apiVersion: apps/v1
kind: Deployment
metadata: {name: streams-sink}
spec:
  selector:
    matchLabels: {app: streams, stage: sink}
  template:
    metadata:
      labels: {app: streams, stage: sink}
    spec:
      containers:
        - name: streams
          image: streams
          args: [sink]
          envFrom:
            - configMapRef: {name: streams}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          env:
            - name: STREAMS_DB_PASSWORD
              valueFrom: {secretKeyRef: {name: streams, key: db-password}}
