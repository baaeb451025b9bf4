"""Amazon S3 and the stores that speak its protocol, through Arrow's client."""

import os
from typing import Any

from fsspec.implementations.arrow import ArrowFSWrapper  # type: ignore[import-untyped]
from pyarrow import fs

from streams.pipeline.remote.files.server import Server


class S3(Server):
    has_folders = False

    def connect(self) -> Any:
        # Off EC2, asking for the machine's role only waits for a time-out.
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
        connection = self.connection
        endpoint = connection.endpoint or _variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
        region = connection.region or (
            _variable("AWS_REGION", "AWS_DEFAULT_REGION") or "us-east-1" if endpoint else None
        )
        client = fs.S3FileSystem(
            access_key=self.place.user,
            secret_key=self.place.secret("password"),
            session_token=self.place.secret("token"),
            anonymous=connection.anonymous,
            endpoint_override=endpoint,
            region=region or fs.resolve_s3_region(self.url.netloc),
            connect_timeout=connection.timeout_seconds,
            request_timeout=connection.timeout_seconds,
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),
        )
        return ArrowFSWrapper(client, skip_instance_cache=True)

    def located(self, path: str) -> str:
        return self.url.netloc + super().located(path).rstrip("/")

    def read(self, files: Any, path: str, start: int, end: int) -> bytes:
        with files.fs.open_input_file(self.located(path)) as stream:
            return bytes(stream.read_at(end - start, start))


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)
