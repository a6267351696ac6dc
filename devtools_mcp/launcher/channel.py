"""Messages between a worker and its launcher. Both run the same interpreter; project code has neither end."""

from __future__ import annotations

import _socket  # `socket` and `json` would add a third to the launcher's start-up
import marshal
import sys

assert sys.platform != "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_MAX_DESCRIPTORS = 200


def send(channel: _socket.socket, message: dict[str, Any], descriptors: Sequence[int] = ()) -> None:
    body = marshal.dumps(message)
    packed = b"".join(descriptor.to_bytes(4, "little") for descriptor in descriptors)
    rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)] if descriptors else []
    channel.sendmsg([len(body).to_bytes(4, "little")], rights)
    channel.sendall(body)


def receive(channel: _socket.socket) -> tuple[dict[str, Any], list[int]]:
    """The next message and its descriptors. Raises EOFError once the other end is gone."""
    try:
        head, rights, _, _ = channel.recvmsg(4, _socket.CMSG_SPACE(4 * _MAX_DESCRIPTORS))
        size = int.from_bytes(head, "little")
        body = b""
        while len(body) < size and (chunk := channel.recv(size - len(body))):
            body += chunk
    except ConnectionError:
        raise EOFError from None
    packed = b"".join(data for _, _, data in rights)
    descriptors = [int.from_bytes(packed[at : at + 4], "little") for at in range(0, len(packed), 4)]
    return marshal.loads(body), descriptors  # an empty or short body raises EOFError
