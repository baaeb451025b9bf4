"""SmartLoader's command lines, rewritten as ours."""

from collections.abc import Collection
from pathlib import Path

from streams.routes.layers import flag_of, spellings
from streams.routes.options import FLAGS

_NAMES = {key: name for name, field in FLAGS.items() for key in (*spellings(name, field), flag_of(name)[2:])}
_TRUTH = {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False}


def _name(word: str) -> str | None:
    return _NAMES.get(word.lstrip("-").partition("=")[0]) if word.startswith("-") else None


def _encrypt_as_command(word: str) -> list[str]:
    flag, equals, password = word.partition("=")
    return [word] if flag not in ("-encrypt", "--encrypt") else ["encrypt", password] if equals else ["encrypt"]


def rewritten(words: list[str], commands: Collection[str]) -> list[str]:
    """`-skipLines 2`, `-createTable=true` and `-customArgs 1 red 2 green` as flags. Alone, they mean `load`."""
    words = [part for word in words for part in _encrypt_as_command(word)]
    flags, others, rest = list[str](), list[str](), list(words)
    while rest and rest[0] != "--":
        word = rest.pop(0)
        _, equals, given = word.partition("=")
        if (name := _name(word)) is None:
            others.append(word)
        elif FLAGS[name].annotation is bool:
            if not equals:
                given = rest.pop(0) if rest and rest[0].lower() in ("true", "false") else "true"
            truth = _TRUTH.get(given.lower())
            flags.append(word if truth is None else flag_of(name) if truth else f"--no-{flag_of(name)[2:]}")
        elif name == "custom_args" and not equals and rest and "=" not in rest[0]:
            while (
                len(rest) > 1
                and not rest[0].startswith("-")
                and rest[0] not in commands
                and not Path(rest[0]).is_file()
            ):
                flags.append(f"--custom-args={rest.pop(0)}={rest.pop(0)}")
        else:
            flags.append(f"{flag_of(name)}={given if equals else rest.pop(0)}" if equals or rest else flag_of(name))
    if flags and not any(word in commands for word in others):
        others.insert(0, "load")
    return others + flags + rest
