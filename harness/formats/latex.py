"""A paper's table in LaTeX. It needs the package booktabs and no other, and users' text stays text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from harness.formats.paper_table import TIE_MARK, Column, Entry, PaperTable
from harness.formats.tables import one_line

_MOST_COLUMNS = 5  # A wider table is stacked in parts, so that it fits a page.
_COMMANDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    TIE_MARK: r"$^\dagger$",
} | {character: f"\\{character}" for character in "&%$#_{}"}
# pdfLaTeX sets these in its default font encoding.
_TYPESET = re.compile("[ -~À-ÏÑ-Ýß-ïñ-ýÿĀ-ăĆ-ďĒ-ėĚ-ĥŁ-ňŌ-őŒ-ťŨ-űŴ-ž°±·µ\u2013\u2014\u2018\u2019“”…]")
_GREEK = re.compile("GREEK SMALL LETTER (?!OMICRON)([A-Z]+)")


def latex_table(table: PaperTable) -> str:
    parts = [(block.group, part) for block in table.blocks for part in _stacked(block.columns)]
    width = max(len(columns) for _, columns in parts)
    lines = [r"% This needs \usepackage{booktabs}.", *(f"% {_text(note)}" for note in table.notes)]
    lines += [r"{\small\setlength{\tabcolsep}{3pt}", rf"\begin{{tabular}}{{l{'r' * width}}}"]
    for number, (group, columns) in enumerate(parts):
        lines += [r"\midrule" if number else r"\toprule"]
        lines += [
            _row([_text(f"Model, on {group}" if group else "Model"), *map(_heading, columns)]),
            r"\midrule",
        ]
        lines += [
            _row([_text(model), *(_entry(column.entries[place]) for column in columns)])
            for place, model in enumerate(table.models)
        ]
    lines.append(r"\bottomrule")
    for sentence in re.findall(r"\S.*?\.(?= |$)", table.legend):
        lines.append(_row([rf"\multicolumn{{{width + 1}}}{{l}}{{\scriptsize {_text(sentence)}}}"]))
    return "\n".join([*lines, r"\end{tabular}}", ""])


def _stacked(columns: Sequence[Column]) -> Iterator[Sequence[Column]]:
    parts = -(-len(columns) // _MOST_COLUMNS)
    size = -(-len(columns) // parts)
    return (columns[start : start + size] for start in range(0, len(columns), size))


def _row(cells: Sequence[str]) -> str:
    """After a rule or a row's end, LaTeX would read a bracket or a star as an option."""
    return re.sub(r"^(?=[(\[*])", "{}", " & ".join(cells)) + r" \\"


def _heading(column: Column) -> str:
    arrow = r"\uparrow" if column.higher_is_better else r"\downarrow"
    return rf"\parbox[b]{{5.6em}}{{\raggedleft\footnotesize {_text(column.title)}\,${arrow}$}}"


def _entry(entry: Entry | None) -> str:
    if entry is None:
        return "--"
    mean = _number(entry.mean)
    cell = rf"\textbf{{{mean}}}" if entry.is_best else _text(TIE_MARK) * entry.is_tied + mean
    if entry.interval:
        low, high = map(_number, entry.interval)
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{cell}\\{{\scriptsize[{low}, {high}]}}\end{{tabular}}"
    return cell


def _number(written: str) -> str:
    return written.replace("-", "$-$")


def _text(text: str) -> str:
    written = "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))
    return re.sub(r"([-'])(?=\1)", r"\1{}", written)  # Two in a row would become one sign.


def _character(character: str) -> str:
    """pdfLaTeX stops at a character that it lacks, so it is given the code point. XeLaTeX and LuaLaTeX set it."""
    if character in _COMMANDS or _TYPESET.match(character):
        return _COMMANDS.get(character, character)
    if greek := _GREEK.fullmatch(unicodedata.name(character, "")):
        return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"
    code = f"U+{ord(character):04X}"
    return rf"\ifdefined\Umathchar {character}\else {code}\fi{{}}" if character.isprintable() else code
