"""Lists, on stdout: aligned and cut to fit on a terminal; tab-separated, with no heading, anywhere else."""

import sys
from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from tercet_app.commands.terminal import MARKS, line, mark, out, print_value


def status(name: str) -> Text:
    return (
        Text.assemble(mark(name), " ", (name, MARKS.get(name, ("", ""))[1]))
        if sys.stdout.isatty()
        else line(name)
    )


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str | Text]], *, cut: str = "") -> None:
    """The column named `cut` gives way on a narrow screen."""
    cells = [[cell if isinstance(cell, Text) else line(cell) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        print_value("\n".join("\t".join(cell.plain.replace("\t", " ") for cell in row) for row in cells))
        return
    table = Table(box=None, pad_edge=False, header_style="dim")
    for at, name in enumerate(heading):
        table.add_column(name, no_wrap=name != cut)
        for row in cells:
            row[at].no_wrap, row[at].overflow = True, "ellipsis"
    for row in cells:
        table.add_row(*row)
    out.print(table, soft_wrap=False)
