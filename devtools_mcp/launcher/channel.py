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
_INT_SIZE = 4  # of a message's length, and of a descriptor


def send(channel: _socket.socket, message: dict[str, Any], descriptors: Sequence[int] = ()) -> None:
    """Send the message's length, with the descriptors attached to it, and then the message."""
    body = marshal.dumps(message)
    attachments = []
    if descriptors:
        packed = b"".join(_pack(descriptor) for descriptor in descriptors)
        attachments.append((_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed))
    channel.sendmsg([_pack(len(body))], attachments)
    channel.sendall(body)


def receive(channel: _socket.socket) -> tuple[dict[str, Any], list[int]]:
    """The next message and its descriptors. Raises EOFError once the other end is gone."""
    attachment_space = _socket.CMSG_SPACE(_INT_SIZE * _MAX_DESCRIPTORS)
    try:
        header, attachments, _, _ = channel.recvmsg(_INT_SIZE, attachment_space)
        body = _read_up_to(channel, _unpack(header))
    except ConnectionError:
        raise EOFError from None
    packed = b"".join(data for _, _, data in attachments)
    descriptors = [_unpack(packed[at : at + _INT_SIZE]) for at in range(0, len(packed), _INT_SIZE)]
    return marshal.loads(body), descriptors  # an empty or short body raises EOFError


def _read_up_to(channel: _socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        chunk = channel.recv(size - len(data))
        if not chunk:
            break
        data += chunk
    return data


def _pack(number: int) -> bytes:
    return number.to_bytes(_INT_SIZE, "little")


def _unpack(data: bytes) -> int:
    return int.from_bytes(data, "little")
