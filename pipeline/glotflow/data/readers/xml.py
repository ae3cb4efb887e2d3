"""Streaming XML parsing."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

from glotflow.errors import InputError
from glotflow.io.text import open_bytes


def get_local_name(element: Element) -> str:
    """Return the tag of `element` without its namespace."""
    return element.tag.rpartition("}")[2]


def iterate_elements(path: Path, name: str) -> Iterator[Element]:
    """Yield each element of `path` called `name`, in any namespace. Each is freed when the next is read."""
    parents: list[Element] = []
    with open_bytes(path) as file:
        try:
            for event, element in iterparse(file, ("start", "end")):
                if event == "start":
                    parents.append(element)
                elif get_local_name(parents.pop()) == name and parents:
                    yield element
                    parents[-1].remove(element)
        except ParseError as error:
            raise InputError(path, error.position[0], f"malformed XML ({error})") from None
        except (ValueError, LookupError):
            raise InputError(path, 1, "unsupported encoding; save the file as UTF-8") from None
