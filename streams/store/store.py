from streams.store import schema
from streams.store.database import Database
from streams.store.dead_letters import DeadLetters
from streams.store.ledger import Ledger
from streams.store.rows import Rows
from streams.store.tables import Tables
from streams.store.tallies import Tallies


class Store:
    """Everything that streams keeps in one database."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.id = schema.prepare(database)
        self.ledger = Ledger(database)
        self.tables = Tables(database)
        self.rows = Rows(database)
        self.tallies = Tallies(database)
        self.dead_letters = DeadLetters(database)
