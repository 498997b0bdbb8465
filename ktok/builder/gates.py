"""Quality gates: limits that fail a build before it is published, and a current dataset too."""

from typing import Any

from ktok.builder.settings import Settings, flag_of
from ktok.errors import KtokError, counted
from ktok.format.manifest import REJECTS
from ktok.reader.summary import REMEDY_FOR_CUT, REMEDY_FOR_UNKNOWN, rate

GATES = {
    "max_unknown_rate": ("unknown_tokens", "unknown", REMEDY_FOR_UNKNOWN),
    "max_cut_rate": ("tokens_cut", "cut", REMEDY_FOR_CUT),
}


def check_gates(report: dict[str, Any], settings: Settings) -> None:
    if report["rejects"] > settings.max_rejects:
        raise KtokError(
            f"the input has {counted(report['rejects'], 'bad record')}, listed in the dataset's {REJECTS}, "
            f"and --max-rejects is {settings.max_rejects:,}. Mend them, or raise it."
        )
    for setting, (figure, fate, remedy) in GATES.items():
        limit = getattr(settings, setting)
        for name, figures in report["collections"].items():
            if limit is not None and (found := rate(figures, figure)) > limit:
                raise KtokError(
                    f"{name}: {found:.2%} of the tokens are {fate}, and {flag_of(setting)} is {limit:.2%}, "
                    f"so nothing was published. {remedy}"
                )
