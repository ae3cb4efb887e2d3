"""The examples in docs/api.md."""

import re

import glotflow
from tests.helpers import ROOT

PAGE = (ROOT / "docs/api.md").read_text(encoding="utf-8")


def test_examples_run_and_do_not_modify_the_demo(demo, monkeypatch):
    def get_modification_times():
        return {path: path.stat().st_mtime_ns for path in demo.rglob("*")}

    monkeypatch.chdir(demo.parents[1])
    expected = get_modification_times()
    source = "\n".join(re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
    exec(compile(source, "docs/api.md", "exec"), {})
    assert get_modification_times() == expected
    assert [name for name in glotflow.__all__ if name.islower() and f"glotflow.{name}(" not in source] == []


def test_every_public_name_is_documented():
    assert [name for name in glotflow.__all__ if f"`{name}`" not in PAGE] == []
