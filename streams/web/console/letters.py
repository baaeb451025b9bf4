"""Dead letters by cause, each group with a few of its records."""

import re
from dataclasses import dataclass, replace

from fastapi import APIRouter, Request, Response

from streams.web.access.grants import visible
from streams.web.api import letters
from streams.web.api.letters import Chosen, Letter
from streams.web.dependencies import Seen
from streams.web.pages import render

router = APIRouter(include_in_schema=False)
_GROUPS, _IN_EACH, _IN_ONE = 20, 4, 100
# Characters on each side of the bad value.
_CONTEXT = 160


@dataclass(frozen=True)
class Marked:
    """A record around its bad value."""

    letter: Letter
    before: str
    value: str
    after: str


def _marked(letter: Letter) -> Marked:
    """The value is marked only where it has one place: a 1 may be in every other cell too."""
    record, value = letter.record, re.escape(letter.value)
    for pattern in (value, rf"(?<![\w.-]){value}(?![\w.-])") if value else ():
        if len(found := list(re.finditer(pattern, record))) == 1:
            before, after = record[: found[0].start()], record[found[0].end() :]
            before = "…" * (len(before) > _CONTEXT) + before[-_CONTEXT:]
            return Marked(letter, before, _cut(letter.value, _CONTEXT), _cut(after, _CONTEXT))
    return Marked(letter, _cut(record, 3 * _CONTEXT), "", "")


def _cut(text: str, length: int) -> str:
    return text[:length] + "…" * (len(text) > length)


@router.get("/dead-letters")
def letters_page(request: Request, sight: Seen, selection: Chosen, route: str = "") -> Response:
    groups = letters.list_groups(sight, selection, route or None)
    shown = []
    for group in groups[:_GROUPS]:
        own = replace(selection, cause=group.cause, column=group.column)
        records = letters.list_letters(group.route, sight, own, _IN_ONE if selection.cause else _IN_EACH)
        shown.append((group, list(map(_marked, records))))
    routes = visible(sight.catalog, sight.user)
    return render(request, "letters.html", groups=groups, shown=shown, routes=routes, selection=selection)
