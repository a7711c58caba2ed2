"""Paragraphs and tables that print as text, and as HTML in a notebook."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

_WIDTH = 88  # of a paragraph, in characters


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str]
    table: Sequence[Sequence[str]] = ()  # the first row is the header

    def as_text(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.table, strict=True)]
        rows = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in self.table]
        paragraphs = [textwrap.fill(text, _WIDTH) for text in self.paragraphs]
        gap = [""] if rows and paragraphs else []
        return "\n".join([self.title, "-" * len(self.title), *rows, *gap, *paragraphs])

    def as_html(self) -> str:
        rows = [
            "".join(_element("td" if k else "th", cell) for cell in row)
            for k, row in enumerate(self.table)
        ]
        table = f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>" if rows else ""
        paragraphs = "".join(_element("p", text) for text in self.paragraphs)
        return _element("h4", self.title) + table + paragraphs


@dataclass(frozen=True, repr=False)
class Report:
    sections: Sequence[Section]

    def __repr__(self) -> str:
        return "\n\n".join(section.as_text() for section in self.sections)

    def _repr_html_(self) -> str:
        # A notebook would read a formula between two dollar signs.
        body = "".join(section.as_html() for section in self.sections)
        return f'<div class="mathjax_ignore tex2jax_ignore">{body}</div>'


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"
