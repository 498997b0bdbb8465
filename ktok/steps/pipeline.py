"""The steps of one build, in order."""

from typing import NamedTuple

from ktok.steps.base import Step
from ktok.steps.cut import Cut
from ktok.steps.read import Read


class Pipeline(NamedTuple):
    read: Read
    steps: tuple[Step, ...]  # From texts to tokens. What they make of a chunk is cached.
    cut: Cut | None  # None in the counting pass of --build-vocab.
