"""Run every benchmark, or those named: python -m tests.benchmarks [--quick] [NAME]..."""

import pkgutil
import time
from importlib import import_module

import click

from tests import benchmarks


def line(figure):
    spread = f"{min(figure.samples):.4g} to {max(figure.samples):.4g}" if len(figure.samples) > 1 else ""
    target = ""
    if figure.at_least is not None:
        target = f"at least {figure.at_least:g}: {'met' if figure.value >= figure.at_least else 'MISSED'}"
    if figure.at_most is not None:
        target = f"at most {figure.at_most:g}: {'met' if figure.value <= figure.at_most else 'MISSED'}"
    value = f"{figure.value:,.0f}" if figure.value >= 1000 else f"{figure.value:.3g}"
    return f"| {figure.name} | {value} {figure.unit} | {spread} | {target} |"


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Fewer repeats and smaller inputs.")
@click.argument("names", nargs=-1)
def main(quick, names):
    found = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name != "__main__"]
    for name in names or found:
        module = import_module(f"tests.benchmarks.{name}")
        if hasattr(module, "measure"):
            click.echo(f"\n### {name}\n\n| figure | value | spread | target |\n|---|---|---|---|")
            began = time.monotonic()
            for figure in module.measure(quick):
                click.echo(line(figure))
            click.echo(f"{name} took {(time.monotonic() - began) / 60:.1f} min", err=True)


if __name__ == "__main__":
    main()
