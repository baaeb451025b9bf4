"""Route files as YAML documents, read and rewritten with their comments and line numbers."""

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap, YAMLError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from streams.model.errors import RouteError
from streams.routes.options import Column, Detected

_INTRODUCTION = """\
# The route {name}, inferred from {file}. Edit it freely: the next load uses it.
# `streams preview FILE` shows the effect of an edit without storing anything.
"""
_COMMENTS = {
    "detected": "What the first file was like. Each file is detected afresh; to fix a setting,\n"
    "move its line out of this block. A field listed here and not under columns is left out.",
    "columns": "`source` or `path` says where in the file a column comes from, so `name` can be changed.\n"
    "A record with a value that does not fit its `type` is rejected.",
}


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 120
    return yaml


def parse(text: str, place: str) -> CommentedMap:
    try:
        document = _yaml().load(text)
    except YAMLError as error:
        if isinstance(error, MarkedYAMLError) and error.problem_mark:
            raise RouteError(f"{place}, line {error.problem_mark.line + 1}: not valid YAML: {error.problem}") from None
        raise RouteError(f"{place}: not valid YAML: {error}") from None
    if not isinstance(document, CommentedMap | None):
        raise RouteError(f"{place}, line 1: expected lines of the form `key: value`")
    return document or CommentedMap()


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise RouteError(f"{path} cannot be read as UTF-8 text: {error}") from None


def dump(document: CommentedMap) -> str:
    text = io.StringIO()
    _yaml().dump(document, text)
    return text.getvalue()


def new_route(name: str, file: str, options: Mapping[str, Any]) -> str:
    introduction = _INTRODUCTION.format(name=name, file=" ".join(file.split()))
    return introduction + dump(CommentedMap({"version": 1, **_plain(options)}))


def extended(text: str, detected: Detected, columns: Iterable[Column]) -> str:
    """The route's text with more columns and the fields that it has now met. The rest stays as it was."""
    document = parse(text, "the route")
    # A file of comments alone has no document to keep them in.
    comments = "" if document else text.rstrip("\n") + "\n" * bool(text)
    found = _plain(detected.model_dump(exclude_defaults=True))
    for key in ("detected", "columns"):
        if key not in document:
            document.yaml_set_comment_before_after_key(key, before="\n" + _COMMENTS[key])
    if document.get("detected"):
        document["detected"]["fields"] = found.get("fields", [])
    else:
        document["detected"] = found
    if not document.get("columns"):
        document["columns"] = []
    for column in columns:
        own = column.model_dump(exclude_unset=True)
        document["columns"].append(_plain({"name": own.pop("name"), "type": own.pop("type"), **own}))
    return comments + dump(document)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    # Separators and unprintable characters are easier to see in double quotes.
    if isinstance(value, str) and value != '"' and (not value.isprintable() or len(value) == 1 != value.isalnum()):
        return DoubleQuotedScalarString(value)
    return value


def write(path: Path, text: str) -> None:
    """Readers see the old file or the new one, whenever this process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with draft.open("w", encoding="utf-8") as stream:
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())
    if path.exists():
        draft.chmod(path.stat().st_mode)
    draft.replace(path)
