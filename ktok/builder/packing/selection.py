"""Which records go into the dataset: the limit on bad ones, and exact repeats."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ktok.batch import REJECTED, Batch, Drop, Records
from ktok.builder.plan import Place
from ktok.errors import KtokError
from ktok.format.names import REJECTS
from ktok.format.tensors import Array
from ktok.steps.clean import NO_FINGERPRINT


class Rejects:
    def __init__(self, allowed: int) -> None:
        self._allowed = allowed
        self._count = 0
        self._has_seen_good = False

    def admit(self, place: Place, batch: Batch) -> list[Drop]:
        """A chunk's bad records in order, unless they are too many."""
        rejects, allowed = sorted(drop for drop in batch.report.drops if drop.reason == REJECTED), self._allowed
        self._has_seen_good |= len(batch.records) > 0
        if self._count + len(rejects) > allowed:
            line, _, cause = rejects[allowed - self._count]
            message = f"{place.at(line)}: {cause}"
            if allowed:
                message += f"\nThat is bad record {allowed + 1:,}, and --max-rejects is {allowed:,}."
            elif self._has_seen_good:  # If all are bad, a flag is wrong, and letting them through leaves nothing.
                message += f"\nOr let bad records through into {REJECTS} with --max-rejects {max(10, len(rejects))}."
            raise KtokError(message)
        self._count += len(rejects)
        return rejects


class Selection(NamedTuple):
    numbers: Array  # Each record's. A repeat has the number of its first.
    kept: Array  # A mask.


class Numbering:
    """Gives the records of one kind their numbers."""

    def __init__(self) -> None:
        self.count = 0
        self._firsts: dict[bytes, int] = {}

    def assign(self, records: Records) -> Selection:
        if records.fingerprint is None:
            start, self.count = self.count, self.count + len(records)
            return Selection(np.arange(start, self.count), np.ones(len(records), bool))
        numbers, kept = [], []
        for fingerprint in records.fingerprint.tolist():
            number = self.count if fingerprint == NO_FINGERPRINT else self._firsts.setdefault(fingerprint, self.count)
            numbers.append(number)
            kept.append(number == self.count)
            if number == self.count:
                self.count += 1
        return Selection(np.array(numbers, np.int64), np.array(kept, bool))


def records_by_kind(batch: Batch) -> Iterator[tuple[str | None, Array, Records]]:
    """Each kind, with its rows among the batch's records, and those records."""
    kinds = batch.records.kind
    for code, kind in enumerate(kinds.values):
        rows = np.flatnonzero(kinds.codes == code)
        yield kind, rows, batch.records if len(kinds.values) == 1 else batch.records.take(rows)
