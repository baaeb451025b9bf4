"""What a person has chosen for a route. Whatever they have not touched is inferred, or stays as it was saved."""

from typing import Any, Literal

from streams.model.options import Options

# A column's key is one of these and then its name in the route file, its field in the file, or any text.
SAVED, FIELD, GENERATED = "saved:", "field:", "generated:"


class ColumnChoice(Options):
    """Only the keys that are given count, and null takes one out of the route."""

    kept: bool | None = None
    name: str | None = None
    type: str | None = None
    obfuscate: Literal["hash", "mask"] | None = None
    required: bool | None = None
    expression: str | None = None
    date_formats: list[str] | None = None
    decimal_mark: str | None = None
    thousands_mark: str | None = None
    null_value: list[str] | None = None

    @property
    def changes(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, exclude={"kept"})

    @property
    def settles_type(self) -> bool:
        """Whether the person has said how the values are read, so that inference has no more say."""
        return bool(self.model_fields_set & {"type", "date_formats", "decimal_mark", "thousands_mark", "null_value"})


class Choices(Options):
    name: str
    # The route file to start from. Empty for a new route.
    text: str = ""
    # Route keys to set, or with null to take out.
    options: dict[str, Any] = {}  # noqa: RUF012
    columns: dict[str, ColumnChoice] = {}  # noqa: RUF012
    # Whether a field is kept that has no choice of its own.
    keep_others: bool = True

    def of(self, key: str) -> ColumnChoice:
        return self.columns.get(key) or ColumnChoice()
