"""What there is to tell, as a kind and its fields. The words are in resources/sentences.py."""

from typing import Any, Generic, NamedTuple, TypeVarTuple

Fields = TypeVarTuple("Fields")


class Message(NamedTuple):
    kind: str
    # Each field's name and value.
    fields: tuple[tuple[str, Any], ...] = ()


# A sentence that names no command or flag reads the same to everyone, and needs no kind.
Text = Message | str


class MessageKind(Generic[*Fields]):
    """Declared in a class with the types and names of its fields, and called with their values.

    After `HEAD_MOVED = MessageKind[str, str]("old", "new")`, `HEAD_MOVED("a1", "b2")` is a message
    of the kind "head-moved".
    """

    def __init__(self, *field_names: str) -> None:
        self.field_names = field_names

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name.lower().replace("_", "-")

    def __call__(self, *values: *Fields) -> Message:
        return Message(self.name, tuple(zip(self.field_names, values, strict=True)))
