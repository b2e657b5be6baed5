"""Pictures of the benchmarks' results, written into the folder that EVSTORE_BENCHMARK_PICTURES names."""

import os
import shutil
from pathlib import Path

import altair as alt
import polars as pl
from PIL import Image, ImageDraw

import evstore
from evstore.problems.svg.images import flatten, read_image
from tests.benchmarks.figures import SHARED
from tests.benchmarks.figures import evstore as command
from tests.benchmarks.svg_trials import judge, judge_tool

PANEL_PX, CAPTION_PX, GAP_PX = 300, 22, 8
POINTS = 7
REFINE_CREDIT = "The local-search benchmark of [vectrify](https://github.com/rasros/vectrify), Apache-2.0."


def pictures_folder():
    name = os.environ.get("EVSTORE_BENCHMARK_PICTURES")
    if not name:
        return None
    Path(name).mkdir(parents=True, exist_ok=True)
    return Path(name)


def side_by_side(name, target, verdicts):
    """The target and each tool's drawing, with its figures beneath. The drawings are kept too."""
    if (folder := pictures_folder()) is None:
        return
    picture = Image.fromarray(flatten(read_image(target)))
    panels = {"target": picture}
    for tool, verdict in verdicts.items():
        shutil.copy(verdict.drawing, folder / f"{name}-{tool}.svg")
        pixels = judge_tool()["render"](verdict.drawing.read_text(), picture.size)
        panels[f"{tool}: mae {verdict.mae:.2f}, {verdict.bytes / 1000:.1f} kB"] = Image.fromarray(pixels)
    width, height = (round(side * PANEL_PX / max(picture.size)) for side in picture.size)
    sheet = Image.new("RGB", (len(panels) * (PANEL_PX + GAP_PX) - GAP_PX, height + CAPTION_PX), "white")
    for place, (caption, panel) in enumerate(panels.items()):
        middle = place * (PANEL_PX + GAP_PX) + PANEL_PX // 2
        sheet.paste(panel.resize((width, height), Image.Resampling.LANCZOS), (middle - width // 2, 0))
        ImageDraw.Draw(sheet).text((middle, height + 4), caption, "#333", anchor="ma", font_size=13)
    sheet.save(folder / f"{name}.webp", quality=85, method=6)
    _credit(folder, name, target)


def _credit(folder, name, target):
    credit = REFINE_CREDIT
    for line in (SHARED / "data" / "trace" / "SOURCES.md").read_text().splitlines():
        if line.startswith(f"| {target.name} "):
            _, _, _, source, licence, _ = (cell.strip() for cell in line.split("|"))
            credit = f"{source.removeprefix('made here ')}; {licence}."
    page = folder / "CREDITS.md"
    known = [line for line in page.read_text().splitlines() if line.startswith("- ")] if page.exists() else []
    lines = sorted({*known, f"- `{name}.webp`: {credit}"})
    head = (
        "# Credits\n\nEach picture shows a target and drawings made from it, under the target's licence.\n\n"
    )
    page.write_text(head + "\n".join(lines) + "\n")


def progress(name, target, trial):
    """Rows for `error_against_time`: the judge's error for the run's result as it stood at a few times."""
    if pictures_folder() is None:
        return []
    with evstore.open(trial.db) as store:
        elapsed_s = store.sql("select elapsed_s from stats order by round")["elapsed_s"].to_list()
    rows = []
    for rounds in sorted(
        {round(len(elapsed_s) ** (point / POINTS)) for point in range(POINTS)} - {len(elapsed_s)}
    ):
        out = trial.db.with_name(f"at-{rounds}.svg")
        command("export", trial.db, "--at", rounds, "-o", out)
        rows.append((name, "evstore", elapsed_s[rounds - 1], judge(target, out).mae))
    return [*rows, (name, "evstore", trial.search_s, trial.result.mae)]


def error_against_time(name, rows):
    """Each row is a case, a tool, seconds and an error."""
    if (folder := pictures_folder()) is None or not rows:
        return
    frame = pl.DataFrame(rows, schema=["case", "tool", "seconds", "mae"], orient="row", strict=False)
    lines = alt.Chart(frame, width=190, height=130).mark_line(point=True)
    chart = lines.encode(
        alt.X("seconds:Q", title="seconds of search"),
        alt.Y("mae:Q", scale=alt.Scale(type="log")),
        alt.Color("tool:N", title=None),
        # A peer is measured only at the ends of its line.
        strokeDash=alt.condition(alt.datum.tool == "evstore", alt.value([1, 0]), alt.value([3, 3])),
    ).facet(alt.Facet("case:N", title=None), columns=3)
    chart.save(folder / f"{name}.png", scale_factor=1.5)
    with Image.open(folder / f"{name}.png") as image:
        image.convert("RGB").quantize(64).save(folder / f"{name}.png", optimize=True)
