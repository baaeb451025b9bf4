"""Runs onStartExpression and onEndExpression."""

import logging

from streams.expressions.compiler import ExpressionError
from streams.expressions.hooks import run_hook, split_at_placeholders
from streams.model.errors import FileError
from streams.model.receipt import Receipt
from streams.pipeline.loads.job import Job
from streams.routes.formulas import hook_variables
from streams.routes.layers import key_of
from streams.store import sql
from streams.store.errors import QueryError
from streams.store.store import Store

# What a hook logs is asked for, so it shows whatever the level.
log = logging.getLogger("streams.hook")
log.setLevel(logging.INFO)


def run(option: str, job: Job, receipt: Receipt, store: Store) -> None:
    """Raises FileError if a statement fails."""

    def run_sql(statement: str, values: list[object]) -> None:
        first, *rest = split_at_placeholders(statement)
        # The spaces keep a negative number from making a comment of the minus before it.
        store.database.run_once(
            first + "".join(f" {sql.value(v)} {text}" for v, text in zip(values, rest, strict=True))
        )

    variables = hook_variables(job.route, job.entry.parsed_plan, receipt)
    try:
        run_hook(getattr(job.route, option), variables, job.route.timezone, lambda text: log.info("%s", text), run_sql)
    except (ExpressionError, QueryError) as error:
        raise FileError(f"{key_of(option)} failed: {error}") from None
