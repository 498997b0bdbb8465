"""One meaning for the labels of all collections: whole numbers, real numbers, or class names."""

import re
from collections.abc import Callable

from ktok.batch import Coded
from ktok.builder.pieces import Place
from ktok.errors import KtokError
from ktok.format.tensors import Array

_WHOLE = re.compile(r"[+-]?\d{1,18}")
_REAL = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")


class TokenLabels:
    """Those of --spans or of --word-labels."""

    def __init__(self, classes: tuple[str, ...], of_spans: bool) -> None:
        self.names: set[str] = set()
        self._given = classes
        self._of_spans = of_spans

    @property
    def classes(self) -> list[str] | None:
        """None if the labels are whole numbers, which stand for themselves."""
        if self._of_spans and "O" not in self._given:
            types = self._given or sorted({name[2:] for name in self.names - {"O"}})
            return ["O", *(f"{place}-{name}" for name in types for place in "BI")]
        if self._given or all(map(_WHOLE.fullmatch, self.names)):
            return list(self._given) or None
        return sorted(self.names, key=lambda name: (name != "O", name))


class Labels:
    def __init__(self, classes: tuple[str, ...]) -> None:
        self._given = classes
        self._names: set[str] = set()
        self._has_fractions = False
        self._examples: dict[bool, str] = {}  # Of a number, under True, and of a name.

    def observe(self, labels: Coded, lines: Array, place: Place) -> None:
        def at(code: int) -> str:
            return place.at(lines[labels.codes == code][0])

        for code, label in enumerate(() if self._given else labels.values):
            is_number = bool(_REAL.fullmatch(label))
            if _DECIMAL_COMMA.fullmatch(label):
                raise KtokError(
                    f"{at(code)}: the label {label!r} could be a number or a name. "
                    "Write numbers with a decimal point, or list the classes in a config file."
                )
            if is_number not in self._examples:
                self._examples[is_number] = f"{label!r} ({at(code)})"
            if len(self._examples) == 2:
                raise KtokError(
                    f"the labels mix numbers, such as {self._examples[True]}, with names, such as "
                    f"{self._examples[False]}. Mend them, or list every class with --classes A,B,C."
                )
            if not is_number:
                self._names.add(label)
            self._has_fractions |= is_number and not _WHOLE.fullmatch(label)

    @property
    def classes(self) -> list[str] | None:
        return list(self._given) or sorted(self._names) or None

    def conversion(self) -> tuple[str, Callable[[str], int | float]]:
        """The column's type, and a label's value in it."""
        if classes := self.classes:
            return "int64", {name: number for number, name in enumerate(classes)}.__getitem__
        return ("float64", float) if self._has_fractions else ("int64", int)
