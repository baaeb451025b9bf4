"""Which of a file's fields fills which column."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from streams.formats import registry
from streams.formats.options import Dialect
from streams.model.names import by_position, match_key
from streams.routes.options import Route


def known_fields(route: Route) -> list[str]:
    """Every field that the route reads or has left out, in the order of its first file."""
    met = route.detected.fields if route.detected else ()
    return list(dict.fromkeys([*met, *(column.field for column in route.file_columns)]))


def paths_of(route: Route) -> list[str]:
    return list(dict.fromkeys(column.path for column in route.file_columns if column.path))


def is_a_choice(route: Route) -> bool:
    """Paths that a person wrote are a choice among the fields, not a list of all of them."""
    return bool(paths_of(route)) and route.detected is None and not route.on_new_column


def match(route: Route, dialect: Dialect, fields: Sequence[str]) -> dict[str, str]:
    """For each field that the route knows and the file has, the file's spelling of it."""
    known = known_fields(route)
    if dialect.positional and by_position(0) not in known:
        # The file has no header, so order is all there is to go by, and only if the counts agree.
        return dict(zip(known, fields, strict=True)) if len(known) == len(fields) else {}
    present = set(fields)
    matched = {name: name for name in known if name in present}
    for key in (_spelling, match_key) if len(matched) < min(len(known), len(fields)) else ():
        wanted, offered = (defaultdict[str, list[str]](list) for _ in range(2))
        for groups, names, taken in ((wanted, known, set(matched)), (offered, fields, set(matched.values()))):
            for name in names:
                if name not in taken:
                    groups[key(registry.label(dialect.format, name))].append(name)
        for (name, *others), (field, *rivals) in ((wanted[alike], offered[alike]) for alike in wanted.keys() & offered):
            if not (others or rivals or _symbols_clash(name, field)):
                matched[name] = field
    return matched


def _spelling(label: str) -> str:
    return re.sub(r"[\s_-]", "", label).casefold()


def _symbols_clash(name: str, field: str) -> bool:
    """`Price (€)` is not `Price ($)`, although both are `price`."""
    ours, theirs = (
        {c for c in text.lstrip("$") if c in "%#" or unicodedata.category(c) == "Sc"} for text in (name, field)
    )
    return bool(ours and theirs) and ours != theirs


def new_fields(route: Route, dialect: Dialect, fields: Sequence[str]) -> list[str]:
    taken = set(match(route, dialect, fields).values())
    return [field for field in fields if field not in taken]


def fits(route: Route, dialect: Dialect, fields: Sequence[str]) -> bool:
    """Whether the file is of the route's kind, going by its fields."""
    sizes = len(known_fields(route)), len(fields)
    shared = len(match(route, dialect, fields))
    if dialect.positional:
        return shared == max(sizes)
    return shared == min(sizes) or 2 * shared > max(sizes)
