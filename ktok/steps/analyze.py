"""The step that splits texts into morphemes."""

from functools import partial

import numpy as np

from ktok.analyzers import engine_named
from ktok.analyzers.analysis import Analysis, TaggedTexts, count_passed_through, render
from ktok.analyzers.base import EngineOptions, UserWord
from ktok.analyzers.memo import Memo
from ktok.batch import REJECTED, Batch
from ktok.cache import MEMOS, MORPHEMES
from ktok.executors.heartbeat import heartbeat
from ktok.format.strings import Strings
from ktok.steps.base import LIBRARY, Step, Work, Workspace, key_on


class Analyzer(Work, frozen=True):
    """All that decides the tagged morphemes, which are cached apart from how they are then written."""

    name: str
    data_digest: str
    stem: bool
    dictionary: tuple[UserWord, ...]

    @property
    def libraries(self) -> tuple[str, ...]:
        return engine_named(self.name).libraries


class Analyze(Step, frozen=True):
    """A text becomes its morphemes, with spaces between them and a line break after each line."""

    analyzer: Analyzer
    tags: bool
    keep_tags: tuple[str, ...]

    @property
    def libraries(self) -> tuple[str, ...]:
        return self.analyzer.libraries

    def apply(self, batch: Batch, workspace: Workspace) -> Batch:
        key = key_on(self.analyzer, batch.content)
        tagged = workspace.result(MORPHEMES, key, TaggedTexts, partial(self._tag, batch, workspace))
        batch = batch.with_texts(content=Strings.of(render(text, self.tags, self.keep_tags) for text in tagged.texts))
        batch = batch.with_counts(passed_through=np.array(list(map(count_passed_through, tagged.texts)), np.int32))
        causes = {int(batch.texts.record[n]): f"{cause}. Try another analyzer." for n, cause in tagged.failures.items()}
        return batch.dropping(causes, REJECTED)

    def _tag(self, batch: Batch, workspace: Workspace) -> TaggedTexts:
        workspace.paths["analyze"] = LIBRARY
        analysis = workspace.tool("analysis", partial(self._start, workspace))
        lines = batch.records.line[batch.texts.record].tolist()
        with heartbeat.placing_errors():
            return analysis.tag(batch.content.tolist(), lambda number: heartbeat.beat(lines[number]))

    def _start(self, workspace: Workspace) -> Analysis:
        analyzer = self.analyzer
        options = EngineOptions(analyzer.stem, analyzer.dictionary, workspace.jvm_heap)
        memo = Memo(workspace.cache.path(MEMOS, analyzer.key)) if workspace.keeps_results else None
        return Analysis(engine_named(analyzer.name), options, memo)
