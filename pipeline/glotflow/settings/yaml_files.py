"""Reading YAML config files, and finding the line of a key in them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from glotflow.errors import InputError
from glotflow.io.text import read_text
from glotflow.settings.paths import ConfigRelativePath, attach_config_directory


class _ConfigLoader(yaml.SafeLoader):
    """Loads the file at `path`. Strings record its directory, and a duplicate key is an error."""

    def __init__(self, path: Path) -> None:
        super().__init__(read_text(path))
        self._path = path

    def construct_string(self, node: yaml.ScalarNode) -> ConfigRelativePath:
        return attach_config_directory(node.value, self._path.parent)

    def construct_boolean(self, node: yaml.ScalarNode) -> bool | ConfigRelativePath:
        # YAML 1.1 would read Norwegian's language code, `no`, as false.
        return {"true": True, "false": False}.get(node.value.lower(), self.construct_string(node))

    def construct_unique_mapping(self, node: yaml.MappingNode) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise InputError(self._path, key.start_mark.line + 1, f"duplicate key '{key.value}'")
        return self.construct_mapping(node, deep=True)


_ConfigLoader.add_constructor("tag:yaml.org,2002:str", _ConfigLoader.construct_string)
_ConfigLoader.add_constructor("tag:yaml.org,2002:bool", _ConfigLoader.construct_boolean)
_ConfigLoader.add_constructor("tag:yaml.org,2002:map", _ConfigLoader.construct_unique_mapping)


def read_config_file(path: Path) -> dict[str, Any]:
    """Return the unvalidated top-level mapping of the YAML file at `path`."""
    try:
        content = _ConfigLoader(path).get_single_data()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(path, mark and mark.line + 1, getattr(error, "problem", str(error))) from None
    except RecursionError:
        raise InputError(path, None, "invalid YAML: the values are nested too deeply") from None
    except (TypeError, ValueError) as error:  # For example, a list as a key, or an invalid date.
        raise InputError(path, None, f"invalid YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(path, None, "expected a mapping of 'key: value' entries")
    return content


def locate_key(paths: Sequence[Path], keys: Sequence[str]) -> tuple[Path, int | None]:
    """Return the file among `paths`, and its line number, with the longest prefix of the config path `keys`.

    The last file wins a tie. If no file has the first key, the result is the last file and None.
    """
    location: tuple[Path, int | None] = paths[-1], None
    max_depth = 0
    for path in paths:
        node = yaml.compose(read_text(path), yaml.SafeLoader)
        for depth, key in enumerate(keys, 1):
            if not (entry := _find_entry(node, key)):
                break
            key_node, node = entry
            if depth >= max_depth:
                max_depth, location = depth, (path, key_node.start_mark.line + 1)
    return location


def _find_entry(node: yaml.Node | None, key: str) -> tuple[yaml.Node, yaml.Node] | None:
    """Return the key node and value node of `key` in `node`. A key node may list several languages."""
    if isinstance(node, yaml.MappingNode):
        for key_node, value_node in node.value:
            if key in (key_node.value, *key_node.value.split()):
                return key_node, value_node
    return None
