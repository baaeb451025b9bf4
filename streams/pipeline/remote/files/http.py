"""Files on a web server. Its index pages serve as listings."""

import posixpath
from base64 import b64encode
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import quote, unquote

import aiohttp
from fsspec.implementations.http import HTTPFileSystem  # type: ignore[import-untyped]

from streams.ingest.spool import Spool
from streams.model.errors import FileError
from streams.pipeline.remote.files.server import Item, Server


class Http(Server):
    def connect(self) -> Any:
        user, seconds = self.place.user, self.connection.timeout_seconds
        password, token = self.place.secret("password"), self.place.secret("token")
        basic = f"Basic {b64encode(f'{user}:{password or str()}'.encode()).decode()}"
        return HTTPFileSystem(
            simple_links=False,
            encoded=True,
            headers={"Authorization": f"Bearer {token}" if token else basic} if token or user else {},
            client_kwargs={
                "timeout": aiohttp.ClientTimeout(sock_connect=seconds, sock_read=seconds),
                "trust_env": True,
            },
            skip_instance_cache=True,
        )

    def located(self, path: str) -> str:
        return f"{self.connection.url.rstrip('/')}/{quote(path, safe='/:@=+,;&~!$()*')}"

    def _of_file(self, path: str) -> str:
        return self.located(path) + (f"?{self.place.query}" if self.place.query else "")

    def info(self, path: str) -> Item:
        found = self.ask(lambda files: files.info(self._of_file(path)))
        modified = mktime_tz(moment) if (moment := parsedate_tz(found.get("Last-Modified", ""))) else None
        is_index = found.get("url", "").endswith("/") and found.get("mimetype") == "text/html"
        return Item(path, is_index, found["size"], modified, found.get("ETag", ""))

    def children(self, folder: str) -> list[Item]:
        """A page says nothing of sizes or times, so `info` has to be asked for those."""
        page = self.located(folder).rstrip("/") + "/"
        links = {link["name"].removeprefix(page) for link in self.ask(lambda files: files.ls(page, detail=True))}
        names = {unquote(link).removeprefix("./") for link in links if not {"?", "#"} & set(link)}
        return [
            Item(posixpath.join(folder, name.rstrip("/")), name.endswith("/"))
            for name in sorted(names)
            if name.rstrip("/") not in ("", ".", "..") and "/" not in name.rstrip("/")
        ]

    def download(self, file: Item, spool: Spool) -> None:
        """In one request, and from its start again if that breaks off: a page may be made anew each time."""

        def copy(files: Any) -> None:
            spool.clear()
            with files.open(self._of_file(file.path), block_size=0) as stream:
                spool.add(stream)

        self.ask(copy)

    def _check_unchanged(self, file: Item) -> None:
        raise FileError("a web server's files can only be read")
