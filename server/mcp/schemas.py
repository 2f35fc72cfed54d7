"""A handler's signature as schemas that every client accepts, and the check of its arguments."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, create_model

from agent_time_machine.store.model.errors import BadInput

# Gemini CLI adds this argument to every tool, and forwards it.
_ADDED_BY_CLIENTS = {"wait_for_previous"}

_Workspace = Annotated[
    str | None, Field(description="Another project's folder. Default: the server's own.")
]


class Signature:
    """Of a function whose first parameter is the `Call`. Built lazily, to keep start-up short."""

    def __init__(self, name: str, function: Callable[..., object]) -> None:
        self._name = name
        self._function = function

    @cached_property
    def _model(self) -> type[BaseModel]:
        hints = get_type_hints(self._function, include_extras=True)
        _, *parameters = inspect.signature(self._function).parameters.values()
        fields: dict[str, Any] = {
            each.name: (hints[each.name], ... if each.default is each.empty else each.default)
            for each in parameters
        }
        return create_model(self._name, **fields, workspace=(_Workspace, None))

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        schema = _plain(self._model.model_json_schema())
        schema["properties"] = {
            name: _never_null(field) for name, field in schema["properties"].items()
        }
        return schema

    @cached_property
    def output_schema(self) -> dict[str, Any]:
        return _plain(TypeAdapter(get_type_hints(self._function)["return"]).json_schema())

    def check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments with their defaults. An unknown one is refused, because a dropped
        `file_paths` would turn the restore of one file into the restore of all."""
        known = self._model.model_fields
        for name in arguments:
            if name not in known and name not in _ADDED_BY_CLIENTS:
                raise BadInput(
                    f"{self._name} has no argument {name[:80]!r}; nothing was done.",
                    hint=suggestion(name, known),
                )
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return dict(self._model.model_validate(given))
        except ValidationError as error:
            faults = [f"`{each['loc'][0]}`: {each['msg']}" for each in error.errors()[:5]]
            raise BadInput(
                f"{self._name} cannot use these arguments. {'; '.join(faults)}.",
                hint="Correct them and call it again.",
            ) from error


def suggestion(typed: str, names: Iterable[str]) -> str:
    names = list(names)
    typed = typed[:80].lower()
    holding = [name for name in names if typed in name]
    nearest = get_close_matches(typed, holding or names, n=1, cutoff=0 if holding else 0.5)
    return (f"Did you mean `{nearest[0]}`? " if nearest else "") + f"Known: {', '.join(names)}."


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """Without `$ref`, which Gemini rejects, and without titles, which only cost tokens."""
    definitions = schema.pop("$defs", {})

    def inline(node: dict[str, Any]) -> dict[str, Any]:
        node = dict(node)
        if "$ref" in node:
            node = definitions[node.pop("$ref").rpartition("/")[2]] | node
        node.pop("title", None)
        if "properties" in node:
            node["properties"] = {name: inline(each) for name, each in node["properties"].items()}
        for key in ("items", "additionalProperties"):
            if isinstance(node.get(key), dict):
                node[key] = inline(node[key])
        if "anyOf" in node:
            node["anyOf"] = [inline(each) for each in node["anyOf"]]
        return node

    return inline(schema)


def _never_null(field: dict[str, Any]) -> dict[str, Any]:
    """An optional argument is one that can be left out; a union with null trips some models."""
    field = {key: value for key, value in field.items() if value is not None}
    if choices := field.pop("anyOf", None):
        (only,) = (choice for choice in choices if choice != {"type": "null"})
        field = only | field
    return field
