"""Generating the settings reference from the types, defaults and docstrings of the config sections.

Usage: python -m glotflow.settings.reference > docs/settings.md
"""

import inspect
import json
from collections.abc import Iterator
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from glotflow.settings.base import Section, TrainingConfig, TypeLabel
from glotflow.settings.config import Config
from glotflow.settings.files import Source

_INTRODUCTION = """# Settings

This page is generated from [`glotflow.settings`](../pipeline/glotflow/settings). A config needs only the
values that differ from these defaults. A name in parentheses, such as `max_grad_norm`, is the setting's usual
name in other libraries and is not accepted as a key. See also
[how to name files and models](configuration.md#naming-files-and-models).
"""
_TABLE_HEADER = ["| Key | Type | Default | Description |", "|---|---|---|---|"]
_SCALAR_LABELS = {int: "integer", float: "number", str: "string", bool: "Boolean"}
_MAX_DEFAULT_LENGTH = 60  # A longer default is omitted from the table, and stated in the description.


def render_reference() -> str:
    """Return the Markdown page that documents every setting."""
    titles: dict[type[Section], list[str]] = {Config: ["The top level"], TrainingConfig: ["Training"]}
    for key, section in iterate_sections(Config):
        titles.setdefault(section, []).append(f"`{key}`")
    blocks = [_render_section(section, ", ".join(keys)) for section, keys in titles.items()]
    return "\n".join([_INTRODUCTION, *blocks])


def iterate_sections(section: type[Section], key_prefix: str = "") -> Iterator[tuple[str, type[Section]]]:
    """Yield the config key and class of each section nested in `section`. Keys start with `key_prefix`."""
    for name, field in section.model_fields.items():
        key = key_prefix + name + (".NAME" if get_origin(field.annotation) is dict else "")
        for subsection in _find_section_types(field.annotation):
            yield key, subsection
            yield from iterate_sections(subsection, f"{key}.")


def get_description(section: type[Section], name: str) -> str:
    """Return the description of the field `name` of `section`, or an empty string if it has none.

    A field that is redefined without a docstring inherits the description of the nearest base class.
    """
    for base in section.__mro__:
        field = base.model_fields.get(name) if issubclass(base, Section) else None
        if field and field.description:
            return " ".join(field.description.split())
    return ""


def _find_section_types(annotation: Any) -> list[type[Section]]:
    if inspect.isclass(annotation) and issubclass(annotation, Section):
        return [] if annotation is Source else [annotation]
    return [section for argument in get_args(annotation) for section in _find_section_types(argument)]


def _render_section(section: type[Section], title: str) -> str:
    """Render `section`. A model's training block lists only its changed defaults and its additional keys."""
    extends_training = issubclass(section, TrainingConfig) and section is not TrainingConfig
    common_fields = TrainingConfig.model_fields if extends_training else {}
    rows, changed_defaults = [], []
    for name, field in section.model_fields.items():
        if name not in common_fields:
            type_label = _format_type(field.rebuild_annotation())
            cells = f"`{name}`", type_label, _format_default(field), get_description(section, name)
            rows.append(f"| {' | '.join(cells)} |")
        elif field.default != common_fields[name].default:
            changed_defaults.append(f"`{name}: {_format_yaml(field.default)}`")
    paragraphs = [f"## {title}", " ".join((section.__doc__ or "").split())]
    if extends_training:
        paragraphs.append(f"Accepts the [training keys](#training), with {', '.join(changed_defaults)}.")
    if rows:
        paragraphs.append("\n".join([*_TABLE_HEADER, *rows]))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _format_type(annotation: Any) -> str:
    origin = get_origin(annotation)
    arguments = [argument for argument in get_args(annotation) if argument is not NoneType]
    if origin is Annotated:
        labels = [metadata.text for metadata in arguments if isinstance(metadata, TypeLabel)]
        return labels[0] if labels else _format_type(arguments[0])
    if origin is Literal:
        return ", ".join(f"`{value}`" for value in arguments)
    if origin is tuple:
        return f"{'list' if arguments[1] is ... else 'pair'} of {_format_type(arguments[0])}"
    if origin is dict:
        return f"{_format_type(arguments[1])}, by {_format_type(arguments[0])}"
    if arguments:  # A union.
        return " or ".join(map(_format_type, arguments))
    return _SCALAR_LABELS.get(annotation, "section")


def _format_default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    if isinstance(default, Section):
        default = default.model_dump(exclude_defaults=True)
    text = _format_yaml(default)
    return "" if default in (None, (), {}, "") or len(text) > _MAX_DEFAULT_LENGTH else f"`{text}`"


def _format_yaml(value: Any) -> str:
    return json.dumps(value).replace('"', "")


if __name__ == "__main__":
    print(render_reference(), end="")
