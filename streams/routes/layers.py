"""Merges flags, a route file, default.yml and the environment, and says where each value and mistake comes from."""

import difflib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from pydantic import AliasChoices, BaseModel, SecretStr, ValidationError
from pydantic.fields import FieldInfo
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from streams.model.errors import RouteError
from streams.routes import documents
from streams.routes.columns import Check, Column
from streams.routes.options import FLAGS, ConnectionOptions, Detected, Route
from streams.routes.options.notifications import NotificationOptions
from streams.routes.options.secrets import SecretOptions
from streams.routes.references import with_variables


def _is_secret(annotation: Any) -> bool:
    return annotation is SecretStr or any(map(_is_secret, get_args(annotation)))


SECRET_OPTIONS = {name for name, field in Route.model_fields.items() if _is_secret(field.annotation)}
# Those that say which servers are talked to, and how.
SERVER_OPTIONS = {*ConnectionOptions.model_fields, *SecretOptions.model_fields, *NotificationOptions.model_fields}


@dataclass(frozen=True)
class Setting:
    value: Any
    # A file, a flag or a variable.
    source: str
    line: int | None = None

    def place(self, inner: Sequence[str | int] = ()) -> str:
        """Where the value was set, or the part of it that `inner` leads to."""
        line, node = self.line, self.value
        for step in inner:
            if isinstance(node, CommentedMap | CommentedSeq) and step in (node.lc.data or {}):
                line, node = node.lc.data[step][0] + 1, node[step]
        return f"{self.source}, line {line}" if line else self.source


Layer = dict[str, Setting]
# The option, the way into its value, and what is wrong there.
Mistake = tuple[str, Sequence[str | int], str]


def spellings(name: str, field: FieldInfo) -> list[str]:
    """The camelCase keys of an option, its own first."""
    others = field.validation_alias.choices if isinstance(field.validation_alias, AliasChoices) else []
    return list(dict.fromkeys([field.alias or name, *map(str, others)]))


def key_of(name: str) -> str:
    return spellings(name, Route.model_fields[name])[0]


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def variables_of(name: str) -> list[str]:
    """The strongest first."""
    keys = spellings(name, FLAGS[name])
    return [f"STREAMS_{name.upper()}", *(f"SMARTLOADER_{key}" for key in keys), f"SMARTLOADER_{name.upper()}"]


_NESTED: dict[str, type[BaseModel]] = {"columns": Column, "checks": Check, "detected": Detected}
_NAMES = {key: name for name, field in Route.model_fields.items() for key in spellings(name, field)}
# An option's strongest variable comes last, and so wins.
_VARIABLES = {variable: name for name in FLAGS for variable in reversed(variables_of(name))}


def from_flags(flags: Mapping[str, Any]) -> Layer:
    return {name: Setting(value, flag_of(name)) for name, value in flags.items()}


def from_environment() -> Layer:
    present = set(os.environ)
    return {
        name: Setting(os.environ[key], key) for key, name in _VARIABLES.items() if key in present and os.environ[key]
    }


def from_text(text: str, source: str) -> Layer:
    document = documents.parse(text, source)
    return {
        _NAMES.get(key, str(key)): Setting(value, source, document.lc.data.get(key, [0])[0] + 1)
        for key, value in document.items()
        if value is not None or key not in _NAMES
    }


def expanded(layer: Layer) -> Layer:
    """With variables filled in where servers are named. Secrets wait until they are needed."""
    changed = {}
    for name in layer.keys() & SERVER_OPTIONS - SECRET_OPTIONS:
        try:
            changed[name] = replace(layer[name], value=with_variables(layer[name].value))
        except RouteError as error:
            raise RouteError(f"{layer[name].place()}: {key_of(name)}: {error}") from None
    return layer | changed


def validate(layer: Layer, further: Callable[[Route], Iterable[Mistake]]) -> Route:
    """Raises RouteError with every mistake, a line each. `further` finds those in a route that is well formed."""
    values, found = {name: setting.value for name, setting in layer.items()}, []
    try:
        route = Route.model_validate(values)
    except ValidationError as error:
        found = [_mistake(layer, detail) for detail in error.errors()]
        route = _well_formed_part(values, error)
    for name, inner, problem in further(route):
        subject = "" if name == "columns" else f"{key_of(name)}: "
        found.append(f"{layer[name].place(inner)}: {subject}{problem}")
    if found:
        raise RouteError("\n".join(dict.fromkeys(found)))
    return route


def _well_formed_part(values: dict[str, Any], error: ValidationError) -> Route:
    """The route without what is malformed, so that its other mistakes can be reported in the same go."""
    places = [(_NAMES.get(str(detail["loc"][0]), detail["loc"][0]), *detail["loc"][1:2]) for detail in error.errors()]
    kept = {name: value for name, value in values.items() if str(name) not in {str(place[0]) for place in places}}
    if "columns" not in kept and isinstance(columns := values.get("columns"), list):
        kept["columns"] = [
            _stand_in(column, position) if ("columns", position) in places else column
            for position, column in enumerate(columns)
        ]
    return Route.model_validate(kept)


def _stand_in(column: object, position: int) -> Column:
    name = column.get("name") if isinstance(column, Mapping) else None
    return Column.model_construct(name=str(name or position))


def _mistake(layer: Layer, detail: Mapping[str, Any]) -> str:
    top, *inner = detail["loc"]
    name = _NAMES.get(top, top)
    key = next((step for step in reversed(inner) if isinstance(step, str)), None)
    place = layer[name].place(inner)
    if detail["type"] == "extra_forbidden":
        model = _NESTED[name] if inner else Route
        return f"{place}: unknown key {key or top!r}.{suggestion(key or top, _keys(model))}"
    problem = detail["msg"].removeprefix("Value error, ").replace("tuple", "list")
    return f"{place}: {key or key_of(name)}: {problem[0].lower()}{problem[1:]}"


def _keys(model: type[BaseModel]) -> list[str]:
    return [key for name, field in model.model_fields.items() for key in spellings(name, field)]


def suggestion(word: str, choices: Iterable[str]) -> str:
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[close[0]]!r}?" if close else ""
