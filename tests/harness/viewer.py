"""Runs `flameline view` and talks to it over one kept-alive connection."""

import json
import os
import select
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from urllib.parse import parse_qs, urlencode, urlsplit


class ViewerError(Exception):
    """The viewer ended, fell silent or refused a query."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


def api_path(query: str, parameters: Mapping[str, object]) -> str:
    """A list repeats its parameter, and `hide_task` stands for `hide-task`."""
    named = {name.replace("_", "-"): value for name, value in parameters.items()}
    return f"/api/{query}?{urlencode(named, doseq=True)}"


class Viewer:
    """A viewer process. The constructor returns once it has printed its URL."""

    def __init__(
        self,
        binary: Path,
        arguments: Sequence[str | Path],
        timeout_s: float = 60,
        state: Path | None = None,
    ) -> None:
        """The last session goes to the folder `state`, or is thrown away."""
        self._scratch = TemporaryDirectory(prefix="flameline-state-")
        self._timeout_s = timeout_s
        self._unread = b""
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            [binary, *arguments, "--no-browser"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            env={**os.environ, "XDG_STATE_HOME": str(state or self._scratch.name)},
        )
        try:
            line = self._read_line()
            self.url = line[line.index("http://") :].split()[0]
            url = urlsplit(self.url)
            self.token = parse_qs(f"{url.query}&{url.fragment}")["token"][0]
        except BaseException:
            self._end_process()
            raise
        self._connection = HTTPConnection(url.netloc, timeout=timeout_s)
        self.host, self.port = self._connection.host, self._connection.port

    def _read_line(self) -> str:
        assert self.process.stdout
        while b"\n" not in self._unread:
            if not select.select([self.process.stdout], [], [], self._timeout_s)[0]:
                raise ViewerError(f"the viewer printed nothing for {self._timeout_s} s")
            more = os.read(self.process.stdout.fileno(), 4096)
            if not more:
                raise ViewerError(f"the viewer ended with status {self.process.wait()}")
            self._unread += more
        line, self._unread = self._unread.split(b"\n", 1)
        return line.decode()

    def wait_ready(self) -> float:
        """Returns the seconds from the start of the process to its `ready` line."""
        while not self._read_line().startswith("ready"):
            pass
        return time.perf_counter() - self.started

    def request(
        self,
        path: str,
        headers: Mapping[str, str] | None = None,
        method: str = "GET",
        body: bytes | None = None,
    ) -> Response:
        """Sends exactly this, without adding the token."""
        self._connection.request(method, path, body, headers=headers or {})
        response = self._connection.getresponse()
        return Response(response.status, response.headers, response.read())

    def get(self, query: str, /, **parameters: object) -> Response:
        return self.request(api_path(query, {"token": self.token, **parameters}))

    def post(self, action: str, /, **body: object) -> Response:
        path = api_path(action, {"token": self.token})
        return self.request(path, method="POST", body=json.dumps(body, default=str).encode())

    def fetch(self, query: str, /, **parameters: object) -> Response:
        """As `get`, for a query that must succeed."""
        response = self.get(query, **parameters)
        if response.status != 200:
            raise ViewerError(f"{query} {parameters}: {response.status} {response.body!r}")
        return response

    def api(self, query: str, /, **parameters: object) -> Any:
        return self.fetch(query, **parameters).json()

    def _end_process(self) -> None:
        with self.process:
            self.process.kill()
        self._scratch.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()
        self._end_process()
