from typing import Annotated

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field

from streams.model.options import Options

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|", "none": ""}


def _spelled_out(text: object) -> object:
    return _SPELLED.get(text.lower(), text) if isinstance(text, str) else text


def _one_character(text: str) -> str:
    if len(text.encode()) > 1:
        raise ValueError("give one ASCII character, or none")
    return text


Separator = Annotated[str, Field(pattern=r"^[^\r\n]+$"), BeforeValidator(_spelled_out)]
Character = Annotated[str, BeforeValidator(_spelled_out), AfterValidator(_one_character)]


class DelimitedOptions(Options):
    """Reading: delimited text"""

    delimiter: Separator | None = Field(None, description="The text between cells, of any length; tab for a tab.")
    quotes: Character | None = Field(
        None,
        validation_alias=AliasChoices("quotes", "enclosingSymbol"),
        description="The character around cells that hold delimiters or line breaks, or none.",
    )
    escape: Character | None = Field(
        None, description="The character that makes the next quote, delimiter or line break plain text, or none."
    )
    multiline_cells: bool | None = Field(
        None, description="Whether quoted cells hold line breaks. By default they may, with a notice where in doubt."
    )
    comment: str | None = Field(None, min_length=1, description="Lines that start with this text are passed over.")
