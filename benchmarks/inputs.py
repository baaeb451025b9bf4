"""Seeded inputs."""

import numpy as np
import polars as pl

PLACES = ["Aldmoor", "Brayford", "North Quay", "Old Mill, East", "Corwick", "Harbourside market", "Fen Side"]
REGIONS = ["north", "south", "east", "west"]


def orders(rows: int, seed: int = 1) -> pl.DataFrame:
    """Twelve columns of the usual types, about 125 bytes a row as CSV. One place in seven needs quotes."""
    random = np.random.default_rng(seed)

    def integers(low: int, high: int) -> pl.Series:
        return pl.Series(random.integers(low, high, rows))

    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "customer": integers(1, 10**6),
            "quantity": integers(1, 100),
            "price": random.integers(1, 10**6, rows) / 100,
            "latitude": (random.random(rows) * 89 + 1).round(6),
            "paid": random.random(rows) > 0.5,
            "day": integers(18_000, 20_000).cast(pl.Date),
            "at": (integers(16 * 10**8, 17 * 10**8) * 1000).cast(pl.Datetime("ms")),
            "place": pl.Series(PLACES).gather(integers(0, len(PLACES))),
            "region": pl.Series(REGIONS).gather(integers(0, len(REGIONS))),
            "sku": "SKU-" + integers(1, 10**6).cast(pl.String),
            "email": "user" + integers(1, 10**6).cast(pl.String) + "@example.com",
        }
    )


def as_csv(frame: pl.DataFrame, header: bool = True) -> bytes:
    return frame.write_csv(datetime_format="%Y-%m-%d %H:%M:%S", include_header=header).encode()
