"""SeaweedFS, for S3."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyarrow import fs

from deploy.kafka.broker import free_port
from tests.servers.process import own_folder, serving

KEY_ID, SECRET, BUCKET = "tester", "an/s3+secret", "lake"


@dataclass(frozen=True)
class S3:
    port: int
    files: fs.S3FileSystem

    def put(self, path: str, data: bytes) -> bool:
        with self.files.open_output_stream(f"{BUCKET}/{path}", compression=None) as stream:
            stream.write(data)
        return True


@contextmanager
def seaweedfs(weed: Path) -> Iterator[S3]:
    """The caller sets AWS_EC2_METADATA_DISABLED."""
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    with own_folder("s3") as folder:
        identity = {"name": KEY_ID, "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [weed, "server", "-s3", "-s3.config=s3.json", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0", "-volume.max=30"]
        command += ["-volume.minFreeSpace=0", *(f"-{name}={port}" for name, port in ports.items())]
        files = fs.S3FileSystem(
            access_key=KEY_ID,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=f"http://127.0.0.1:{ports['s3.port']}",
            allow_bucket_creation=True,
            request_timeout=60,
            background_writes=False,
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),
        )
        s3 = S3(ports["s3.port"], files)
        with serving(command, folder, lambda: files.create_dir(BUCKET) or s3.put(".ready", b"x" * 4096)):
            yield s3
