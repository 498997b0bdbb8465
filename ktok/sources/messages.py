"""Pick a conversation's messages from the fields that --chat names."""

from functools import partial
from typing import Any

from ktok.errors import listing
from ktok.format.strings import map_strings
from ktok.sources import roles
from ktok.sources.chunks import BadRecordError
from ktok.sources.fields import MISSING, TOOLS_FIELD, Fields, Row, fold
from ktok.sources.targets import structured
from ktok.sources.values import kind_of

ROLES = {role: role for role in ("system", "user", "assistant", "tool")} | {"human": "user", "gpt": "assistant"}
_KEYS = {"role": "role", "from": "role", "content": "content", "value": "content"}  # ShareGPT's too.

Message = dict[str, Any]


def pick_messages(row: Row, names: tuple[str, ...], fields: Fields) -> list[Message]:
    """Each has `role` and `content`, and whatever else it came with. The first also has the record's tools."""
    messages: list[Message] = []
    for name in names:
        if (value := row.get(name)) is MISSING:
            raise BadRecordError(f"no field {name}. It has: {listing(row.values)}.\nName the messages with --chat.")
        for item in _items(value):
            if isinstance(item, dict):
                messages.append(_message(item, fields))
            elif fold(name) == "system":
                messages += [{"role": "system", "content": _content(item)}] if item else []
            elif isinstance(item, str):
                answers = bool(messages) and messages[-1]["role"] in ("user", "tool")
                messages.append({"role": "assistant" if answers else "user", "content": item})
            else:
                raise BadRecordError(
                    f"the field {name} holds {kind_of(item)}, not a message or a text. Mend the record."
                )
    if messages and (tools := structured(row.get(TOOLS_FIELD))) is not MISSING and isinstance(tools, list) and tools:
        messages[0][TOOLS_FIELD] = map_strings(tools, partial(roles.normalized, fields=fields))
    return messages


def _items(value: Any) -> list[Any]:
    """A text that merely looks like a list stays text."""
    if isinstance(value, str) and isinstance(found := structured(value), list) and found:
        return found if all(isinstance(item, dict) and item.keys() & {"role", "from"} for item in found) else [value]
    return value if isinstance(value, list) else [value]


def _message(item: dict[str, Any], fields: Fields) -> Message:
    # Parquet gives every message the keys of all, as nulls.
    message = {_KEYS.get(str(key).lower(), key): value for key, value in item.items() if value is not None}
    if "role" not in message or not (message.keys() & {"content", "tool_calls"}):
        raise BadRecordError(f"a message needs role and content, or from and value, and this has: {listing(message)}.")
    if (role := ROLES.get(str(message["role"]).strip().lower())) is None:
        raise BadRecordError(
            f"the role {listing([repr(message['role'])])} is none of {listing(ROLES)}. Rename it with --map."
        )
    content = _content(message.pop("content", ""))
    others = map_strings(message, partial(roles.normalized, fields=fields)) if len(message) > 1 else {}
    return others | {"role": role, "content": content}


def _content(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(p, dict) and isinstance(p.get("text"), str) for p in value):
        return "".join(part["text"] for part in value)
    raise BadRecordError(f"a message's content holds {kind_of(value)}, not text alone. Make it a string with --map.")
