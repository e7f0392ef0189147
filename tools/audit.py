"""Check labelled sets before training on them."""

from typing import Annotated

import typer

from tumordet.core.files import write_file
from tumordet.tools.cli import run

SHOWN = 20  # lines of each kind


def _echo_some(lines: list[str], prefix: str = "", err: bool = False) -> None:
    from tumordet.reporting.wording import printable

    rest = [f"{len(lines) - SHOWN:,} more; audit.html lists them"] if lines[SHOWN:] else []
    for line in (*lines[:SHOWN], *rest):
        typer.echo(prefix + printable(line), err=err)


def command(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help="Paths or URLs, as train takes for --data.")],
    out: Annotated[
        str, typer.Option("--out", "-o", metavar="DIR|URL", help="The folder for audit.html.")
    ] = "out/audit",
) -> None:
    """Count classes and people, and find broken labels, near-copies and leaks across splits.

    \b
    Example:
      tumordet audit my_scans tumor_free -o out/audit
    """
    from tumordet.core.remote import locate, writing_to
    from tumordet.evaluation.audit.checks import audit
    from tumordet.evaluation.audit.report import audit_page, class_counts, totals

    with writing_to(place := locate(out)) as folder:
        found = audit(data)
        write_file(folder / "audit.html", audit_page(found).encode(errors="replace"))
    if classes := class_counts(found):
        width = max(map(len, ("Class", *classes)))
        typer.echo("  ".join(["Class".ljust(width), *next(iter(classes.values()))]))
        for label, counts in classes.items():
            typer.echo("  ".join([label.ljust(width), *(f"{count:>{len(name)},}" for name, count in counts.items())]))
        typer.echo()
    for name, count in totals(found).items():
        typer.echo(f"{name:<30}{count:>7,}")
    _echo_some(found.notes)
    typer.echo(f"Wrote {place / 'audit.html'}")
    _echo_some(found.unread, "warning: may hold labels, and was not read: ", err=True)
    _echo_some([str(error) for error in found.broken], "error: ", err=True)
    if found.broken:
        raise typer.Exit(1)


if __name__ == "__main__":
    run(command)
