"""Saves a draft, once the whole file has had its say about the types that nobody touched."""

from dataclasses import dataclass

from streams.ingest.sources import Source
from streams.model.errors import FileError, RouteError
from streams.pipeline.drafts.cards import first_frames, in_plain_words
from streams.pipeline.drafts.choices import FIELD
from streams.pipeline.drafts.drafting import Draft
from streams.routes import documents
from streams.routes.catalog import RouteFile


class ConflictError(RouteError):
    """The route file is not what the draft started from."""


@dataclass(frozen=True)
class Saved:
    file: RouteFile
    # How the route differs from its preview.
    notices: list[str]


def save(draft: Draft, before: str, sample: Source | None, whole: Source | None) -> Saved:
    """`before` is the text that the route had when the draft began, and empty if it is new."""
    _check_unchanged(draft, before)
    file, notices = draft.make(sample, first_frames), []
    draft.check_fit()
    if whole:
        final = Draft(draft.catalog, draft.choices, draft.vet)
        file = final.make(whole, seen=draft)
        final.check_fit()
        notices = _differences(draft, final)
    with draft.catalog.locked(f"route {file.name}"):
        _check_unchanged(draft, before)
        draft.catalog.save(file)
    return Saved(file, notices)


def _check_unchanged(draft: Draft, before: str) -> None:
    name = draft.choices.name
    path = draft.catalog.path_of(name)
    if not before and name.casefold() in map(str.casefold, draft.catalog.names()):
        raise ConflictError(f"there is a route {name} already. Choose another name")
    if documents.read_text(path) != before:
        raise ConflictError(f"route {name} has changed since you opened it. Reload the page, and edit it again")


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
        if new := [offer.column.field for key, offer in after.items() if key not in before and offer.kept == kept]:
            notices.append(f"Not in the sample, and {fate}: {', '.join(new)}.")
    old = sampled.inference.notices if sampled.inference else []
    return (
        notices + [in_plain_words(text) for text in final.inference.notices if text not in old]
        if final.inference
        else notices
    )
