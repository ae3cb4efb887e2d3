"""Resolving the paths in a config file relative to that file."""

from pathlib import Path


class ConfigRelativePath(str):
    """A string that records the `directory` of the config file that it was read from."""

    directory = Path()


def attach_config_directory(text: str, directory: Path) -> ConfigRelativePath:
    """Return `text` as a string that resolves relative to `directory`."""
    path = ConfigRelativePath(text)
    path.directory = directory
    return path


def get_config_directory(text: str) -> Path:
    """Return the directory of the config file that `text` was read from, or else the working directory."""
    return text.directory if isinstance(text, ConfigRelativePath) else Path()


def resolve_config_path(text: str) -> Path:
    """Return the path `text`, with `~` expanded, relative to the config file that it was read from."""
    return get_config_directory(text) / Path(text).expanduser()
