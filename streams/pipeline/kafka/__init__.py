"""The stages as Kafka clients."""
