"""Notes and the causes of errors, as typed values. All their wording is in this folder, one module an area.

A kind of message is a member of a `Wording` enum, whose value is a format string. Calling it gives a `Message`.
Square brackets mark a private passage: one that may name a patient, such as a file's name or a series' description.
In `[private|public]`, the words after the bar take its place.

>>> class Example(Wording):
...     CHOSEN = 'Read series {number}[ "{description}"].'
>>> note = Example.CHOSEN(number=3, description="T1 Smith")
>>> str(note), str(note.anonymous())
('Read series 3 "T1 Smith".', 'Read series 3.')
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from string import Formatter
from typing import Any

_PRIVATE_PASSAGE = re.compile(r"\[([^]|]*)\|?(.*?)\]", re.DOTALL)


class Wording(Enum):
    def __call__(self, /, **fields: Any) -> Message:
        return Message(self, fields)

    def template(self, private: bool) -> str:
        """The format string, with or without its private passages."""
        return _PRIVATE_PASSAGE.sub(r"\1" if private else r"\2", self.value)


@dataclass(frozen=True)
class Message:
    """A field may be another message, or a tuple of values or messages, which is worded as a list.

    Commas part a list, unless the wording gives another separator, as in `{series:; }`.
    """

    kind: Wording
    fields: Mapping[str, Any]
    private: bool = True  # false once the private fields are dropped

    def __str__(self) -> str:
        worded = {name: _Listed(v) if isinstance(v, tuple) else v for name, v in self.fields.items()}
        return self.kind.template(self.private).format_map(worded)

    def __hash__(self) -> int:
        return hash(self.kind)

    def anonymous(self) -> Message:
        """The same message without anything that could name a patient."""
        public = {name for _, name, _, _ in Formatter().parse(self.kind.template(private=False))}
        return Message(self.kind, {name: _anonymous(v) for name, v in self.fields.items() if name in public}, False)


class _Listed(tuple[object, ...]):
    def __format__(self, separator: str) -> str:
        return (separator or ", ").join(map(str, self))


def _anonymous(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_anonymous, value))
    return value.anonymous() if isinstance(value, Message) else value
