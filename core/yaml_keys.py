"""Refusing a YAML key that is given twice. PyYAML keeps the last one, which would silently drop a whole section."""

from typing import Any

import yaml
from yaml.constructor import BaseConstructor


class UniqueKeys(BaseConstructor):
    """Put it first among a loader's bases."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1}: {key.value} is given twice")
            seen.add(key.value)
        return super().construct_mapping(node, deep)
