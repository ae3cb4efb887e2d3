"""A reader for TMX translation memories."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from glotflow.data.readers.xml import get_local_name, iterate_elements
from glotflow.errors import InputError, format_suggestion

_LANGUAGE_ATTRIBUTE = "{http://www.w3.org/XML/1998/namespace}lang"
_NATIVE_CODE_TAGS = {"bpt", "ept", "it", "ph", "ut"}


def read_tmx(path: Path, language: str) -> Iterator[str]:
    """Yield the text in `language` of each translation unit in `path`, or "" if the unit has none.

    A regional variant is the fallback for its language, such as `es-LA` for `es`.
    """
    language_prefix, has_segment = f"{language.lower()}-", False
    seen_codes: set[str] = set()
    for unit in iterate_elements(path, "tu"):
        segments = {
            _get_language_code(variant): variant.find("{*}seg") for variant in unit.iterfind("{*}tuv")
        }
        seen_codes |= segments.keys()
        matching_codes = [code for code in segments if f"{code}-".startswith(language_prefix)]
        segment = segments[min(matching_codes)] if matching_codes else None
        has_segment |= segment is not None
        yield "" if segment is None else _extract_text(segment)
    if not has_segment:
        problem = f"no segments in language '{language}'; {format_suggestion(language, seen_codes)}"
        raise InputError(path, None, problem)


def _get_language_code(variant: Element) -> str:
    return variant.get(_LANGUAGE_ATTRIBUTE, variant.get("lang", "")).lower().replace("_", "-")


def _extract_text(segment: Element) -> str:
    """Return the text of `segment` without the markup of the original document."""
    for element in [element for element in segment.iter() if get_local_name(element) in _NATIVE_CODE_TAGS]:
        element.text = " " if get_local_name(element) == "ph" else None  # A placeholder may be a line break.
        element[:] = []
    return "".join(segment.itertext())
