"""Expanding a corpus pattern, such as `news-*`, into one monolingual corpus per language."""

from typing import Any

from glotflow.settings.corpus import SPLITS
from glotflow.settings.files import expand_languages


class CorpusPatternExpander:
    """Expands patterns one config layer at a time, so an overlay can change one corpus or a whole pattern."""

    def __init__(self) -> None:
        self._names_by_pattern: dict[str, list[str]] = {}

    def expand_definitions(self, layer: dict[str, Any]) -> dict[str, Any]:
        """Return the raw config `layer` with each pattern in its `corpora` section expanded."""
        if not isinstance(layer.get("corpora"), dict):
            return layer
        corpora: dict[Any, Any] = {}
        for name, corpus in layer["corpora"].items():
            is_pattern = str(name).endswith("*") and isinstance(corpus, dict)
            definitions = self._expand_pattern(name, corpus) if is_pattern else {name: corpus}
            if duplicates := corpora.keys() & definitions:
                raise ValueError(f"corpora.{name}: duplicate corpus '{min(duplicates)}'")
            corpora |= definitions
        return layer | {"corpora": corpora}

    def expand_references(self, settings: Any) -> Any:
        """Return the raw `settings` with each pattern in a `corpora` list replaced by its corpus names."""
        if not isinstance(settings, dict):
            return settings
        expanded = {}
        for key, value in settings.items():
            if key == "corpora" and isinstance(value, list):
                expanded[key] = [
                    name for entry in value for name in self._names_by_pattern.get(str(entry), [entry])
                ]
            else:
                expanded[key] = self.expand_references(value)
        return expanded

    def _expand_pattern(self, pattern: str, corpus: dict[str, Any]) -> dict[str, Any]:
        shared_settings = {key: value for key, value in corpus.items() if key not in SPLITS}
        corpora = {name: dict(shared_settings) for name in self._names_by_pattern.get(pattern, ())}
        for split in SPLITS:
            if split not in corpus:
                continue
            if not isinstance(corpus[split], dict):
                raise ValueError(
                    f"corpora.{pattern}.{split}: expected files by language, as in {{en de: FILE}},"
                    f" got {corpus[split]!r}"
                )
            for language, files in expand_languages(corpus[split]).items():
                name = pattern.removesuffix("*") + language
                corpora.setdefault(name, dict(shared_settings))[split] = {language: files}
        self._names_by_pattern[pattern] = list(corpora)
        return corpora
