"""Saves a draft, once the whole file has had its say about the types that nobody touched."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from streams.ingest.sources import Source
from streams.model.errors import FileError, StreamsError
from streams.pipeline.drafts.cards import first_frames, in_plain_words
from streams.pipeline.drafts.choices import FIELD
from streams.pipeline.drafts.drafting import Draft
from streams.routes import documents
from streams.routes.catalog import Catalog, RouteFile

Whole = Callable[[], AbstractContextManager[list[Source]]]


class ConflictError(StreamsError):
    """The route file is not what the draft started from."""


@dataclass(frozen=True)
class Saved:
    file: RouteFile
    # How the route differs from its preview.
    notices: list[str]


def save(draft: Draft, version: str | None, sample: Source | None, whole: Whole | None) -> Saved:
    """`version` is the route's when the draft began, and None if it is new. `whole` is opened last."""
    _check_unchanged(draft.catalog, draft.choices.name, version)
    file, notices = draft.make(sample, first_frames), []
    draft.check_fit()
    if whole:
        final = Draft(draft.catalog, draft.choices, draft.build)
        with whole() as sources:
            file = final.make(sources[0], seen=draft)
        final.check_fit()
        notices = _differences(draft, final)
    write(draft.catalog, file, version)
    return Saved(file, notices)


def write(catalog: Catalog, file: RouteFile, version: str | None) -> None:
    with catalog.locked(f"route {file.name}"):
        _check_unchanged(catalog, file.name, version)
        catalog.save(file)


def _check_unchanged(catalog: Catalog, name: str, version: str | None) -> None:
    if version is None and name.casefold() in map(str.casefold, catalog.names()):
        raise ConflictError(f"There is a route {name} already. Choose another name")
    if version is not None and version != documents.version_of(documents.read_text(catalog.path_of(name))):
        raise ConflictError(f"Route {name} has changed since you opened it. Open it again, and repeat your edit")


def _differences(sampled: Draft, final: Draft) -> list[str]:
    before, after = ({offer.key: offer for offer in draft.offers} for draft in (sampled, final))
    touched = (key for key in sampled.choices.columns if key.startswith(FIELD) and key in before)
    if lost := [before[key].column.field for key in touched if key not in after]:
        raise FileError(
            f"the whole file has no field {', '.join(lost)}, as its sample had. Set its format and layout by hand"
        )
    notices = [
        f"Column {offer.changes.get('name') or offer.column.name} is {offer.column.type}, "
        f"and not {before[key].column.type} as in the sample, so that every value in the file fits."
        for key, offer in after.items()
        if offer.kept and key in before and offer.column.type != before[key].column.type
    ]
    for kept, fate in ((True, "added"), (False, "left out")):
        if fields := [offer.column.field for key, offer in after.items() if key not in before and offer.kept == kept]:
            notices.append(f"Not in the sample, and {fate}: {', '.join(fields)}.")
    old, new = (draft.inference.notices if draft.inference else [] for draft in (sampled, final))
    return notices + [in_plain_words(text) for text in new if text not in old]
