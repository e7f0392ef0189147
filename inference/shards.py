"""One job in several parts, which need not see one another."""

import re

from pydantic import BaseModel

from tumordet.core.errors import UsageError
from tumordet.detector.results import ModelInfo

SHARD_FILE = "shard.json"


class Shard(BaseModel):
    """Part `number` of `count`, from 1. It takes every `count`th input."""

    number: int
    count: int

    @classmethod
    def parse(cls, text: str) -> Shard:
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UsageError(f"--shard takes I/N with I from 1 to N, such as 1/4, not {text!r}")
        return cls(number=int(match[1]), count=int(match[2]))

    @property
    def folder_name(self) -> str:
        return f"shard-{self.number}-of-{self.count}"

    def takes(self, position: int) -> bool:
        return position % self.count == self.number - 1


class FinishedShard(Shard):
    """shard.json, which is written last."""

    model: ModelInfo
    options: str
    inputs: str  # a digest of the names of the whole job's inputs
    scans: int
