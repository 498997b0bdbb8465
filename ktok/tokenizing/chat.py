"""Render a conversation by its tokenizer's chat template, and find what the assistant says in it.

The control tokens that the template writes get their hidden names, which the tokenizer knows. Those that are typed in
a message are disguised meanwhile, and so stay text. Therefore no message can forge the start or the end of a turn, and
the assistant's part is simply what lies between the two.
"""

import json
import re
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

from jinja2 import Environment, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ktok.errors import UsageError
from ktok.format.strings import map_strings
from ktok.tokenizing.reference import any_of
from ktok.tokenizing.types import HIDDEN_SIGN, ChatTemplate

TODAY = datetime(2024, 7, 26)  # For templates that print the date. Llama's use this day when they are given none.
DISGUISE = "\U000ffffe"  # A noncharacter.
OTHER_ENDS = ("<|eom_id|>",)  # Llama ends a call of a tool so.
PLAIN_KEYS = 2  # role and content.
# What a template must pass on untouched, before its rendering of some roles is reused for other messages.
AWKWARD = "a B\t\"'\\ <b>&{{ é가\r\n\n\n  " * 400

Message = dict[str, Any]


class ChatError(Exception):
    """One conversation cannot be rendered."""


class Renderer:
    def __init__(self, chat: ChatTemplate) -> None:
        environment, source = _environment(), _without_generation_tags(chat.source)
        self._chat = chat
        self._controls = any_of(chat.names)
        try:
            self._template, tree = environment.from_string(source), environment.parse(source)
            header, self._preamble, end = self._probe()
        except Exception as error:  # A template may raise anything.
            raise UsageError(f"--chat: the tokenizer's chat template cannot be used: {error}") from None
        self._header = self._hidden(header)
        ends = [end, chat.variables.get("eos_token"), *OTHER_ENDS]
        self._ends = any_of(chat.names[token] for token in ends if token in chat.names)

        typed = {token for token, name in chat.names.items() if name != token}
        typed |= set() if self._controls.search(header) else {header}
        self._typed = any_of(typed)
        # Qwen's template splits an answer at </think>, and then writes those tokens itself.
        self._typed_by_assistant = any_of(typed - _split_at(tree))
        self._constants = {node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str)}
        self._needs_template = any_of(typed | _looked_for(tree) | {HIDDEN_SIGN, DISGUISE})
        self._frame = lru_cache(1024)(self._find_frame)

    def render(self, messages: list[Message]) -> tuple[str, list[tuple[int, int]]]:
        """The text, and the stretches of it that are learned."""
        roles = tuple(message["role"] for message in messages)
        if (frame := self._frame(roles)) and all(map(self._is_plain, messages)):
            text = "".join(part + message["content"] for part, message in zip(frame, messages)) + frame[-1]
        else:
            text = self._hidden(self._by_template(list(map(self._disguised, messages))))
        learned = self._learned(text)
        if len(learned) != roles.count("assistant"):
            raise ChatError(f"the chat template gives {len(learned)} turns for {roles.count('assistant')} answers")
        if DISGUISE in text:
            learned = [
                (start - text.count(DISGUISE, 0, start), end - text.count(DISGUISE, 0, end)) for start, end in learned
            ]
        return text.replace(DISGUISE, ""), learned

    def _probe(self) -> tuple[str, str, str]:
        """What opens the assistant's turn, what the template may put after that by itself, and the turn's end."""
        messages = _stand_ins(("user", "assistant"))
        _, between, after = _around(self._by_template(messages), messages) or ("", "", "")
        prompt = self._by_template(messages[:1], with_prompt=True).removeprefix(self._by_template(messages[:1]))
        header = next((prompt[:n] for n in range(len(prompt), 0, -1) if prompt[:n] in between), "")
        header = header if header.strip() else between.strip()
        if not header or not (end := self._controls.search(after)):
            raise ChatError("it does not open the assistant's turn with some text and end it with a control token")
        return header, self._hidden(between.rpartition(header)[2]), end[0]

    def _find_frame(self, roles: tuple[str, ...]) -> list[str] | None:
        """What the template puts around plain messages of these roles. None if that depends on what they say."""
        short, long = _stand_ins(roles), _stand_ins(roles, AWKWARD)
        try:
            text, long_text = self._by_template(short), self._by_template(long)
        except ChatError:
            return None  # The real messages then show whether it is a fault.
        if lost := [message["role"] for message in short if message["content"][:4] not in text]:
            raise ChatError(f"the chat template leaves out a message with the role {lost[0]}")
        frame = _around(text, short)
        return list(map(self._hidden, frame)) if frame and frame == _around(long_text, long) else None

    def _is_plain(self, message: Message) -> bool:
        content = message["content"]
        is_trimmed = content != "" and content == content.strip()
        is_known = content in self._constants or self._needs_template.search(content)
        return len(message) == PLAIN_KEYS and is_trimmed and not is_known

    def _disguised(self, message: Message) -> Message:
        typed = self._typed_by_assistant if message["role"] == "assistant" else self._typed

        def disguise(text: str) -> str:
            if HIDDEN_SIGN in text or DISGUISE in text:
                raise ChatError("a message holds U+FFFFE or U+10FFFE, which are no characters")
            return typed.sub(lambda token: token[0][0] + DISGUISE + token[0][1:], text)

        return map_strings(message, disguise)

    def _by_template(self, messages: list[Message], with_prompt: bool = False) -> str:
        first = dict(messages[0])
        given = {"tools": first.pop("tools", None), "messages": [first, *messages[1:]], "documents": None}
        try:
            return self._template.render(self._chat.variables | given, add_generation_prompt=with_prompt)
        except Exception as error:
            raise ChatError(f"the chat template says: {error}") from None

    def _hidden(self, text: str) -> str:
        return self._controls.sub(lambda token: self._chat.names[token[0]], text)

    def _learned(self, text: str) -> list[tuple[int, int]]:
        found, place = [], 0
        while (start := text.find(self._header, place)) >= 0:
            start += len(self._header)
            start += len(self._preamble) if text.startswith(self._preamble, start) else 0
            if not (end := self._ends.search(text, start)):
                break
            found.append((start, place := end.end()))
        return found


def _environment() -> Environment:
    """As transformers sets it up."""

    def raise_exception(message: str) -> NoReturn:
        raise ChatError(message)

    def to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
        return json.dumps(value, ensure_ascii=ensure_ascii, **options).replace(json.dumps(DISGUISE)[1:-1], DISGUISE)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = to_json
    environment.globals |= {"raise_exception": raise_exception, "strftime_now": TODAY.strftime}
    del environment.filters["random"], environment.globals["lipsum"]
    return environment


def _without_generation_tags(source: str) -> str:
    """transformers' own tags, which print nothing."""
    return re.sub(r"(\{%[-+]?\s*)(end)?generation\b", lambda tag: tag[1] + ("endif" if tag[2] else "if true"), source)


def _stand_ins(roles: tuple[str, ...], filling: str = "") -> list[Message]:
    return [{"role": role, "content": f"{DISGUISE}{n:03}{filling}{DISGUISE}"} for n, role in enumerate(roles)]


def _around(text: str, messages: list[Message]) -> list[str] | None:
    """The text before, between and after the messages' contents, if it has each once and in order."""
    parts = []
    for message in messages:
        before, found, text = text.partition(message["content"])
        parts.append(before if found else DISGUISE)
    return None if any(DISGUISE in part for part in (*parts, text)) else [*parts, text]


def _strings_in(found: Any) -> set[str]:
    return {node.value for node in found if isinstance(node, nodes.Const) and isinstance(node.value, str)}


def _split_at(tree: nodes.Template) -> set[str]:
    calls = (call for call in tree.find_all(nodes.Call) if getattr(call.node, "attr", "") in ("split", "rsplit"))
    return _strings_in(argument for call in calls for argument in call.args)


def _looked_for(tree: Any) -> set[str]:
    """Strings whose presence in a message the template might act on. White space is covered by AWKWARD."""
    found: list[Any] = [test.expr for test in tree.find_all(nodes.Compare) if "in" in test.ops[0].op]
    found += [argument for node in tree.find_all((nodes.Call, nodes.Filter)) for argument in node.args]
    found += [node.node for node in tree.find_all(nodes.Assign)]
    found += [item for node in tree.find_all((nodes.List, nodes.Tuple)) for item in node.items]
    return {string for string in _strings_in(found) if string.strip()}
