"""The limit on bad records."""

from collections.abc import Iterable, Iterator

from ktok.batch import REJECTED, Batch, Drop
from ktok.builder.plan import PlacedBatch
from ktok.errors import KtokError
from ktok.format.names import REJECTS


def rejects_of(batch: Batch) -> list[Drop]:
    return sorted(drop for drop in batch.report.drops if drop.reason == REJECTED)


def within_limit(batches: Iterable[PlacedBatch], allowed: int) -> Iterator[PlacedBatch]:
    count, has_seen_good = 0, False
    for placed in batches:
        rejects = rejects_of(placed.batch)
        has_seen_good |= len(placed.batch.records) > 0
        if count + len(rejects) > allowed:
            reject = rejects[allowed - count]
            message = f"{placed.place.at(reject.line)}: {reject.cause}"
            if allowed:
                message += f"\nThat is bad record {allowed + 1:,}, and --max-rejects is {allowed:,}."
            elif has_seen_good:  # If all are bad, a flag is wrong, and letting them through leaves nothing.
                message += f"\nOr let bad records through into {REJECTS} with --max-rejects {max(10, len(rejects))}."
            raise KtokError(message)
        count += len(rejects)
        yield placed
