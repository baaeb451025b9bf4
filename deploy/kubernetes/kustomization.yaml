# Set the image and the addresses, create the secret, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [ingest.yaml, processor.yaml, sink.yaml, scaling.yaml]
patches:
  - path: stage.yaml
    target: {kind: Deployment}
images:
  - {name: streams, newName: streams, newTag: 0.1.0}
configMapGenerator:
  - name: streams
    literals:
      - STREAMS_KAFKA=kafka:9092
      - STREAMS_DB_URL=http://clickhouse:8123/streams
      - STREAMS_DB_USER=streams
      - STREAMS_METRICS_HOST=0.0.0.0
      - STREAMS_METRICS_PORT=9400
      - STREAMS_LOGS_FORMAT=json
