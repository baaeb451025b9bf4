"""Kafka: messages, topics and clients."""
