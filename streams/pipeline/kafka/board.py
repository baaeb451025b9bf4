"""Heartbeats on a topic of their own."""

from contextlib import closing
from functools import cached_property

from confluent_kafka import TopicPartition

from streams.bus.cluster import LATEST, Cluster
from streams.bus.messages import Message
from streams.bus.publisher import Publisher
from streams.pipeline.monitoring.beats import Beat


class KafkaBoard:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._topic = cluster, cluster.topics.members

    @cached_property
    def _publisher(self) -> Publisher:
        return Publisher(self._cluster)

    def post(self, beat: Beat) -> None:
        # Asking first keeps beats from piling up in the client while Kafka is away.
        self._cluster.metadata()
        self._publisher.publish([Message(self._topic, 0, beat.member, {}, beat.model_dump_json().encode())], 3)

    def texts(self, since: float) -> list[bytes]:
        cluster, place = self._cluster, TopicPartition(self._topic, 0)
        if self._topic not in cluster.metadata().topics:
            return []
        (first,), (end,) = (cluster.offsets([place], at) for at in (int(since * 1000), LATEST))
        if not 0 <= first < end:
            return []
        with closing(cluster.consumer(f"{cluster.topics.prefix}-status")) as source, cluster.reaching():
            source.assign([TopicPartition(self._topic, 0, first)])
            return [message.value() or b"" for message in source.consume(end - first, 5) if not message.error()]
