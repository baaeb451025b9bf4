# KEDA scales each stage on the chunks that wait for it. The threshold is for one replica.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: streams-processor}
spec:
  scaleTargetRef: {name: streams-processor}
  minReplicaCount: 1
  # More than kafkaPartitions would have no work.
  maxReplicaCount: 8
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus:9090
        query: max(streams_lag{stage="process"})
        threshold: "8"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: streams-sink}
spec:
  scaleTargetRef: {name: streams-sink}
  minReplicaCount: 1
  # One table has eight lanes.
  maxReplicaCount: 8
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus:9090
        query: max(streams_lag{stage="sink"})
        threshold: "32"
