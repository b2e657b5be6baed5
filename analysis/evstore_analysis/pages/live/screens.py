"""What each address shows. All that a screen depends on is in its address, so any can be reloaded."""

import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from markupsafe import Markup
from starlette.datastructures import QueryParams

from evstore import BadInput, Store
from evstore_analysis.browsing import runs
from evstore_analysis.browsing.attempts import Filter
from evstore_analysis.browsing.candidate import dossier
from evstore_analysis.charts.noise import score_scatter
from evstore_analysis.comparing import Choices
from evstore_analysis.grouping import Run, runs_named, settings_of, varying
from evstore_analysis.pages import panels, pictures
from evstore_analysis.pages.live import asking
from evstore_analysis.pages.live.snapshots import Snapshots
from evstore_analysis.pages.rendering import Links, plot, render

_RUNS_A_PAGE, _PICTURE_BYTES, _LONG = 100, 8_000_000, 500_000
_MOST_PREPARED = 2
_INLINE_S = 0.25
"""A run's panels are sent with its page for this long. The browser asks for the rest."""
_SORTS: dict[str, Callable[[Run], Any]] = {
    "run": lambda run: run["run"].lower(),
    "status": lambda run: run["status"],
    "budget used": lambda run: run["draws"],
    "best": lambda run: runs.result(run)[1],
    "cost": lambda run: run["cost"],
    "tags": lambda run: run["tags"] or None,
    "age": lambda run: -run["place"],
}


class Screens:
    def __init__(self, snapshots: Snapshots, link: Links) -> None:
        self._snapshots, self._link = snapshots, link

    def runs(self, asked: QueryParams) -> Markup:
        return self.page("runs", asked, stamp=self._snapshots.stamp(), table=self._runs_table(asked))

    def run(self, asked: QueryParams) -> Markup:
        stamp = self._snapshots.stamp()
        with self._snapshots.store(_needed(asked, "run")) as store:
            view, began = self._view(store, asked), time.monotonic()
            names = panels.order(view.run)
            is_long = view.run["candidates"] >= _LONG
            until = began + _INLINE_S * (not is_long)
            shown = {
                name: panels.panel(name, view)
                for name in names
                if name in ("summary", "points") or (name != "findings" and time.monotonic() < until)
            }
        return self.page("run", asked, stamp=stamp, run=view.run, names=names, shown=shown, is_long=is_long)

    def panel(self, asked: QueryParams) -> Markup:
        if (name := _needed(asked, "panel")) == "runs":
            return self._runs_table(asked)
        if name in panels.CHART_PARTS:
            with self._snapshots.store() as store:
                comparison = panels.compared(store, self._choices(store, asked))
                return panels.comparison_charts(name, store, comparison, self._link)
        if name not in panels.PANELS:
            raise BadInput(f"There is no panel {name!r}.")
        with self._snapshots.store(_needed(asked, "run"), apart=name == "findings") as store:
            return panels.panel(name, self._view(store, asked))

    def prepare(self) -> None:
        """Do once what would hold up the likeliest screens. It also shows whether the stores can be read."""
        self.runs(QueryParams())
        with self._snapshots.store() as store:
            every = self._listed(store)
        if len(every) > 1:
            import_module("scipy.stats")
        # A snapshot keeps its answers, but not while a run is going.
        if not any(map(runs.is_going, every)):
            for run in [run for run in every if run["candidates"] >= _LONG][-_MOST_PREPARED:]:
                for name in panels.PANELS.keys() - {"findings"}:
                    self.panel(QueryParams(run=run["run"], panel=name))

    def candidate(self, asked: QueryParams) -> Markup:
        with self._snapshots.store(_needed(asked, "run")) as store:
            (run,) = self._listed(store)
            whole = dossier(store.reader, run, _count(asked, "id"), _count(asked, "against"))
            names = {whole.attempt["id"]: "this one"}
            if whole.against not in (None, *names):
                names[whole.against] = f"candidate {whole.against}"
            is_noisy = (
                len({row["score"] for row in whole.scores} - {None}) > 1
                or whole.attempt["low"] != whole.attempt["high"]
            )
            scatter = plot(score_scatter, store, run, names) if is_noisy else None
            is_drawing = pictures.is_drawing(whole.content)
            target = store.inputs(run["run"]).get("target") if is_drawing and run["kind"] == "svg" else None
        drawn = [
            pictures.drawing(c, _PICTURE_BYTES) if pictures.is_drawing(c) else None
            for c in (whole.content, whole.other)
        ]
        shown = {
            "picture": drawn[0],
            "other": drawn[1],
            "target": target and pictures.target(target, _PICTURE_BYTES),
        }
        anatomy = pictures.anatomy(whole.content) if drawn[0] else None
        return self.page("candidate", asked, run=run, whole=whole, anatomy=anatomy, scatter=scatter, **shown)

    def compare(self, asked: QueryParams) -> Markup:
        with self._snapshots.store() as store:
            choices = self._choices(store, asked)
            shown = {"settings": varying(runs_named(store, choices.runs)), "count": len(choices.runs)}
            try:
                comparison = panels.compared(store, choices)
            except BadInput as error:
                return self.page("compare", asked, error=str(error), groups=[], body="", **shown)
            body = panels.comparison_panel(store, comparison, self._link)
        return self.page("compare", asked, error=None, groups=comparison.groups, body=body, **shown)

    def sql(self, asked: QueryParams) -> Markup:
        with self._snapshots.store() as store:
            described = asking.described_views(store.reader)
        answer, error = None, None
        try:
            answer = (
                asking.answer(self._snapshots, asked["q"], asked.get("run"))
                if asked.get("q", "").strip()
                else None
            )
        except BadInput as refusal:
            error = str(refusal)
        return self.page("sql", asked, views=described, answer=answer, error=error)

    def page(self, template: str, asked: QueryParams, **values: Any) -> Markup:
        stores = [str(db) for db in self._snapshots.dbs]
        return render(template, self._link, **{"asked": asked, "stores": stores, "stamp": None} | values)

    def _listed(self, store: Store) -> list[Run]:
        found = runs.listed_runs(store.reader) if store.reader.runs() else []
        if any(runs.is_going(run) for run in found):
            self._snapshots.expect_change(store)
        return [run | {"place": place} for place, run in enumerate(found)]

    def _view(self, store: Store, asked: QueryParams) -> panels.RunView:
        outcomes = list(filter(None, asked.getlist("outcome")))
        wanted = Filter(outcomes, words=asked.get("words") or None, skipped=_count(asked, "skip") or 0)
        first, last = _count(asked, "first") or 0, _count(asked, "last")
        return panels.RunView(
            store, self._listed(store)[0], self._link, wanted=wanted, first=first, last=last
        )

    def _choices(self, store: Store, asked: QueryParams) -> Choices:
        by, across = (tuple(filter(None, asked.getlist(name))) for name in ("by", "across"))
        every = self._listed(store)
        names = asked.getlist("run") or [run["run"] for run in _matching(every, asked) if not run["excluded"]]
        if not names:
            raise BadInput("No run matches, so there is nothing to compare.")
        is_short = sum(run["candidates"] for run in every) < _LONG
        return Choices(
            by,
            across,
            asked.get("baseline") or None,
            budget=_count(asked, "budget") or None,
            runs=tuple(names),
            with_waste=is_short and any(run["rules"] for run in every),
        )

    def _runs_table(self, asked: QueryParams) -> Markup:
        with self._snapshots.store() as store:
            every = self._listed(store)
        sort, skip = asked.get("sort", "age"), _count(asked, "skip") or 0
        if (key := _SORTS.get(sort.removeprefix("-"))) is None:
            raise BadInput(f"Runs cannot be sorted by {sort!r}. Choose from: {', '.join(_SORTS)}.")
        found = _matching(every, asked)
        ordered = sorted(
            (run for run in found if key(run) is not None), key=key, reverse=sort.startswith("-")
        )
        ordered += [run for run in found if key(run) is None]
        paging = {
            "skip": skip,
            "page_rows": _RUNS_A_PAGE,
            "total": len(found),
            "sort": sort,
            "words": asked.get("words"),
        }
        differing = [n for n in varying(found) if all(settings_of(r).get(n) is not None for r in found)][:4]
        going = [run for run in every if runs.is_going(run)]
        shown = ordered[skip : skip + _RUNS_A_PAGE]
        return render(
            "panels/runs",
            self._link,
            runs=shown,
            differing=differing,
            settings_of=settings_of,
            going=going,
            **paging,
        )


def _matching(found: list[Run], asked: QueryParams) -> list[Run]:
    """Each word is in a run's name, kind, status, note or tags, or is a setting as NAME=VALUE."""
    words = asked.get("words", "").lower().split()

    def matches(run: Run) -> bool:
        text = " ".join(
            [run["run"], run["kind"], run["status"], run["note"] or "", *(run["tags"] or ())]
        ).lower()
        pairs = {f"{name}={value}".lower() for name, value in settings_of(run).items()}
        return all(word in text or word in pairs for word in words)

    return list(filter(matches, found)) if words else found


def _needed(asked: QueryParams, name: str) -> str:
    if not asked.get(name):
        raise BadInput(f"This address names no {name}.")
    return asked[name]


def _count(asked: QueryParams, name: str) -> int | None:
    text = asked.get(name, "").strip()
    if text and not (text.isdecimal() and len(text) < 18):
        raise BadInput(f"The {name} must be a whole number, and {text!r} is not.")
    return int(text) if text else None
