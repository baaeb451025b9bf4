"""Commands for connections and sources."""

import click

COMMANDS: list[click.Command] = []
