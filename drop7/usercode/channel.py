"""Messages between drop7 and the process that runs a user's Python: a line of JSON, then any bytes it announces."""

import json
from typing import IO, Any


def send(stream: IO[bytes], message: dict[str, Any], data: bytes | None = None) -> None:
    stream.write(json.dumps(message if data is None else message | {"bytes": len(data)}).encode() + b"\n")
    if data:
        stream.write(data)
    stream.flush()


def receive(stream: IO[bytes]) -> tuple[dict[str, Any], bytes | None]:
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    message = json.loads(line.decode())
    data = stream.read(message["bytes"]) if "bytes" in message else None
    if data is not None and len(data) < message["bytes"]:
        raise EOFError
    return message, data
