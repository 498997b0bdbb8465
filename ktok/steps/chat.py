"""The step of --chat: a conversation's messages become one text, with marks on what is learned."""

from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from ktok.batch import REJECTED, Batch, Coded, Mark
from ktok.executors.heartbeat import heartbeat
from ktok.format.strings import Strings
from ktok.steps.base import Step, Workspace
from ktok.tokenizing.chat import ChatError, Renderer
from ktok.tokenizing.types import ChatTemplate


class RenderChat(Step, frozen=True):
    template: ChatTemplate

    @property
    def libraries(self) -> tuple[str, ...]:
        return ("jinja2",)

    def apply(self, batch: Batch, workspace: Workspace) -> Batch:
        renderer, texts = workspace.tool("chat", lambda: Renderer(self.template)), batch.texts
        assert texts.message is not None
        messages = [others | {"content": content} for others, content in zip(texts.message.tolist(), batch.content)]
        firsts, rendered, marks, causes = np.flatnonzero(~texts.continues_pair()), [], [], {}
        for record, (start, end) in zip(texts.record[firsts].tolist(), pairwise([*firsts.tolist(), len(texts)])):
            heartbeat.beat(int(batch.records.line[record]))
            try:
                text, learned = renderer.render(messages[start:end])
                rendered.append(text.encode())
            except (ChatError, UnicodeEncodeError) as error:
                causes[record], learned = f"{str(error).rstrip('.')}. Mend the conversation, as --map can.", []
                rendered.append(b"")
            marks.append([Mark(*stretch) for stretch in learned])
        texts = replace(texts, message=None).rewritten(firsts, Strings.of_encoded(rendered))
        return replace(batch, texts=replace(texts, marks=Coded.each(marks))).dropping(causes, REJECTED)
