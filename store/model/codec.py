"""Typed values as JSON can hold them, for the recorder's socket, stored plans and notices."""

from typing import Any

from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import decode_path, encode_path


def encode(value: object) -> Any:
    if isinstance(value, Message):
        return {"$kind": value.kind, "fields": encode(dict(value.fields))}
    if isinstance(value, bytes):
        return {"$bytes": decode_path(value)}
    if isinstance(value, list | tuple):
        return [*map(encode, value)]
    if isinstance(value, dict):
        return {key: encode(each) for key, each in value.items()}
    return value


def decode(data: object) -> Any:
    """Every sequence comes back as a tuple."""
    if isinstance(data, list):
        return tuple(map(decode, data))
    if not isinstance(data, dict):
        return data
    if "$kind" in data:
        return Message(data["$kind"], tuple(decode(data["fields"]).items()))
    if "$bytes" in data:
        return encode_path(data["$bytes"])
    return {key: decode(each) for key, each in data.items()}
