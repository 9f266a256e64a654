"""A view as an HTML fragment."""

from html import escape

from infometer.render.view import Bar, View


def _cell(cell: str | Bar, right: bool, tag: str = "td") -> str:
    if isinstance(cell, Bar):
        length, reach = f"{cell.length:.1%}", f"{cell.reach:.1%}"
        stops = f"#0072B2 {length},#0072B233 {length} {reach},transparent {reach}"
        return f'<td><div style="width:12em;height:0.9em;background:linear-gradient(90deg,{stops})"></div></td>'
    return f'<{tag} style="text-align:{"right" if right else "left"}">{escape(cell)}</{tag}>'


def as_html(view: View, notes: list[str]) -> str:
    def row(cells: list, tag: str = "td", faint: bool = False) -> str:
        inside = "".join(_cell(cell, at in view.numeric, tag) for at, cell in enumerate(cells))
        return f'<tr style="opacity:0.6">{inside}</tr>' if faint else f"<tr>{inside}</tr>"

    lines = [row(view.header, "th")]
    for section in view.sections:
        if section.title:
            lines.append(
                f'<tr><th colspan="{len(view.header)}" style="text-align:left">{escape(section.title)}</th></tr>'
            )
        lines += [row(cells, faint=section.faint) for cells in section.rows]
    title, *rest = map(escape, view.heading)
    footer = "<br>".join(map(escape, [*view.footer, *(f"Note: {note}" for note in notes)]))
    # The classes keep a notebook's MathJax away from dollar signs in users' names.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{title}</b><br>{"<br>".join(rest)}</p>'
        f"<table>{''.join(lines)}</table><p>{footer}</p></div>"
    )
