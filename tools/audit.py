"""Check labelled sets before training on them."""

from pathlib import Path
from typing import Annotated

import typer

from tumordet.core.files import write_file
from tumordet.tools.cli import run

BROKEN_SHOWN = 20


def command(
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help="What you would give to train as --data.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder for audit.html.")] = Path("out", "audit"),
) -> None:
    """Count classes and people, and find broken labels, near-copies and leaks across splits.

    \b
    Example:
      tumordet audit my_scans tumor_free -o out/audit
    """
    from tumordet.evaluation.audit.checks import audit
    from tumordet.evaluation.audit.report import audit_page, class_counts, totals
    from tumordet.reporting.wording import printable

    out.mkdir(parents=True, exist_ok=True)
    found = audit(data)
    write_file(out / "audit.html", audit_page(found).encode(errors="replace"))
    if classes := class_counts(found):
        width = max(map(len, ("Class", *classes)))
        typer.echo("  ".join(["Class".ljust(width), *next(iter(classes.values()))]))
        for label, counts in classes.items():
            typer.echo("  ".join([label.ljust(width), *(f"{count:>{len(name)},}" for name, count in counts.items())]))
        typer.echo()
    for name, count in totals(found).items():
        typer.echo(f"{name:<30}{count:>7,}")
    typer.echo(f"Wrote {out / 'audit.html'}")
    for error in found.broken[:BROKEN_SHOWN]:
        typer.echo(f"error: {printable(str(error))}", err=True)
    if len(found.broken) > BROKEN_SHOWN:
        typer.echo(f"error: {len(found.broken) - BROKEN_SHOWN:,} more; audit.html lists them", err=True)
    if found.broken:
        raise typer.Exit(1)


if __name__ == "__main__":
    run(command)
