from enum import StrEnum


class Cause(StrEnum):
    """Why a record was rejected. These codes are stored, so none is ever renamed."""

    UNDECODABLE = "undecodable"
    MALFORMED = "malformed"
    CELL_COUNT = "cell_count"
    BAD_VALUE = "bad_value"
    OUT_OF_RANGE = "out_of_range"
    DATE_ORDER = "date_order"
    NUMBER_MARKS = "number_marks"
    REQUIRED = "required"
    NEW_COLUMN = "new_column"
    EXPRESSION = "expression"
    CHECK = "check"
    REFUSED = "refused"
    NO_KEY = "no_key"
    INTERNAL = "internal"
