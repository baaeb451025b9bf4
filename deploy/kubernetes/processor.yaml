apiVersion: apps/v1
kind: Deployment
metadata: {name: streams-processor}
spec:
  selector:
    matchLabels: {app: streams, stage: process}
  template:
    metadata:
      labels: {app: streams, stage: process}
    spec:
      containers:
        - name: streams
          image: streams
          args: [process]
          envFrom:
            - configMapRef: {name: streams}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 1Gi}
          env:
            - name: STREAMS_OBFUSCATION_KEY
              valueFrom: {secretKeyRef: {name: streams, key: obfuscation-key}}
