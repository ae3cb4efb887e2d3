"""Loading a validated config from presets and YAML files."""

import re
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from glotflow import HOME
from glotflow.errors import GlotflowError, InputError, format_suggestion
from glotflow.settings.checks import check_sections
from glotflow.settings.config import Config
from glotflow.settings.corpus_patterns import CorpusPatternExpander
from glotflow.settings.yaml_files import locate_key, read_config_file

# Messages that replace pydantic's, by its error type. The fields are those of its error details.
_MESSAGE_TEMPLATES = {
    "value_error": "{ctx[error]}",
    "missing": "this setting is required",
    "tuple_type": "expected a list; did you mean [{input}]?",
    "model_type": "expected a mapping of 'key: value' entries, got {input!r}",
    "dict_type": "expected a mapping of 'key: value' entries, got {input!r}",
}


def get_preset_path(name: str) -> Path:
    """Return the path of the YAML file of the preset `name`."""
    presets = {path.stem: path for path in (HOME / "config").glob("*.yaml")}
    if name not in presets:
        raise GlotflowError(f"unknown preset '{name}'; {format_suggestion(name, presets)}")
    return presets[name]


def load_config(paths: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Config:
    """Merge the YAML files at `paths` and then `overrides`, with later values taking precedence.

    An invalid setting raises an `InputError` with its file and line.
    """
    layers = [*map(read_config_file, paths), dict(overrides or {})]
    expander = CorpusPatternExpander()
    try:
        merged = reduce(_merge_layers, map(expander.expand_definitions, layers))
        config = Config.model_validate(expander.expand_references(merged))
        check_sections(config)
    except ValidationError as error:
        raise _build_input_error(paths, "\n  ".join(map(_format_validation_error, error.errors()))) from None
    except ValueError as error:
        raise _build_input_error(paths, str(error)) from None
    return config


def _merge_layers(base: Any, overlay: Any) -> Any:
    """Merge mappings recursively. Any other value of `overlay` replaces that of `base`."""
    if isinstance(base, dict) and isinstance(overlay, dict):
        return base | {key: _merge_layers(base.get(key), value) for key, value in overlay.items()}
    return overlay


def _format_validation_error(details: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in details["loc"] if part != "[key]")
    if template := _MESSAGE_TEMPLATES.get(details["type"]):
        message = template.format_map(details)
    else:
        message = f"{details['msg'].replace('Input should', 'must')} (got {details['input']!r})"
    return f"{key}: {message}" if key else message


def _build_input_error(paths: Sequence[Path], message: str) -> InputError:
    """Return an error at the file and line of the config key with which `message` starts."""
    match = re.match(r"(?:([^\s:]+): )?(?:unknown key '([^']*)')?", message)
    keys = ".".join(filter(None, match.groups() if match else ())).split(".")
    return InputError(*locate_key(paths, keys), message)
