"""Rendering of tables as Markdown, CSV and LaTeX, with user-supplied text escaped."""

import re
import unicodedata

from tabulate import tabulate

from glotflow.report.table import Table

_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "±": r"$\pm$",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)
# An underscore inside a word is not emphasis, so it needs no escape.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])|^#")
_FORMULA_PREFIXES = ("=", "+", "-", "@")


def render_markdown(table: Table) -> str:
    """Return `table` as GitHub-flavored Markdown, with its title and notes."""
    header, *rows = (list(map(_escape_markdown, row)) for row in table.header_and_rows)
    body = tabulate(rows, header, "github", disable_numparse=True)
    paragraphs = [f"# {_escape_markdown(table.title)}", body, *map(_escape_markdown, table.notes)]
    return "\n\n".join(paragraphs) + "\n"


def render_csv(table: Table) -> str:
    """Return the unformatted values of `table` as CSV."""
    escaped = table.data.map(_escape_formula).rename(columns=_escape_formula)
    return escaped.to_csv(index=False, lineterminator="\n")


def render_latex(table: Table) -> str:
    """Return `table` as a LaTeX `table` environment that requires no package."""
    header, *rows = (" & ".join(map(_escape_latex, row)) + r" \\" for row in table.header_and_rows)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_escape_latex(table.title)}}}",
        rf"\begin{{tabular}}{{{'l' * len(table.header)}}}",
        r"\hline",
        header,
        r"\hline",
        *rows,
        r"\hline",
        r"\end{tabular}",
        *(rf"\par{{\footnotesize {_escape_latex(note)}}}" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _escape_markdown(value: object) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", _collapse_whitespace(value))


def _escape_formula(value: object) -> object:
    """Prefix an apostrophe to a string `value` that a spreadsheet would evaluate as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(_FORMULA_PREFIXES)
    return f"'{value}" if is_formula else value


def _escape_latex(value: object) -> str:
    escaped = _collapse_whitespace(value).translate(_LATEX_ESCAPES)
    return re.sub(r"[^\0-\x7f]+", lambda match: _add_ascii_fallback(match[0]), escaped)


def _add_ascii_fallback(text: str) -> str:
    """Return LaTeX that prints `text` in a Unicode engine, and its base letters or code points otherwise.

    pdfLaTeX fails on most non-ASCII characters.
    """
    fallback = "".join(
        character if character.isascii() and character.isalpha() else f"(U+{ord(character):04X})"
        for character in unicodedata.normalize("NFD", text)
        if not unicodedata.combining(character)
    )
    return rf"\ifdefined\Umathchar{{}}{text}\else{{}}{fallback}\fi{{}}"


def _collapse_whitespace(value: object) -> str:
    """Return `str(value)` with each run of whitespace and control characters replaced by one space."""
    return " ".join(re.sub(r"[\0-\x1f\x7f]", " ", str(value)).split())
