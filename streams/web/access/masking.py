"""A route's text without its secrets, for showing, and with them again, for saving."""

import re
from collections.abc import Iterator
from typing import Any

from streams.model.errors import RouteError
from streams.routes import documents
from streams.routes.layers import SECRET_OPTIONS, spellings
from streams.routes.options import Route
from streams.routes.options.sources import shown_source

MASK = "(hidden)"
_URL_WITH_PASSWORD = re.compile(r"://[^/\s]*:[^/\s]*@")
_SECRET_KEYS = {key for name in SECRET_OPTIONS for key in (name, *spellings(name, Route.model_fields[name]))}
Place = tuple[str | int, ...]


def _values(node: Any, place: Place = ()) -> Iterator[tuple[Place, Any, Any]]:
    """Each plain value's place, with the mapping or list that holds it and its key there."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        if isinstance(node[key], dict | list):
            yield from _values(node[key], (*place, key))
        elif node[key] is not None:
            yield (*place, key), node, key


def _is_secret(place: Place, value: str) -> bool:
    if _SECRET_KEYS.intersection(place):
        return True
    return bool(_URL_WITH_PASSWORD.search(value) or (place == ("source",) and shown_source(value) != value))


def masked(text: str) -> str:
    """Raises RouteError if the text is not YAML, since its secrets cannot be told then."""
    document, changed = documents.parse(text, "the route"), False
    for place, holder, key in _values(document):
        if _is_secret(place, str(holder[key])):
            holder[key], changed = MASK, True
    return documents.dump(document, like=text) if changed else text


def unmasked(text: str, saved: str) -> str:
    """With the saved value wherever the mask still stands."""
    if MASK not in text:
        return text
    document = documents.parse(text, "the route")
    known = {place: holder[key] for place, holder, key in _values(documents.parse(saved, "the route"))}
    hidden = [(place, holder, key) for place, holder, key in _values(document) if holder[key] == MASK]
    if len({(id(holder), key) for _, holder, key in hidden}) < len(hidden):
        # The secret would then be in the other option too, whose mistakes are quoted.
        raise RouteError(f"A YAML alias cannot repeat a value that is {MASK}. Write each option out")
    for place, holder, key in hidden:
        if place not in known:
            raise RouteError(f"{'.'.join(map(str, place))}: the saved route has no value for {MASK}. Give one")
        holder[key] = known[place]
    return documents.dump(document, like=text)
