"""Lines without end, from a pipe or from a Kafka topic."""
