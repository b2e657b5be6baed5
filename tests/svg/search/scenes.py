"""Small drawings, and walks on them with no engine."""

from functools import cache

import numpy as np
from hypothesis import strategies as st

from evstore.problems.svg.drawing.edits import apply
from evstore.problems.svg.drawing.rewriting import to_svg
from evstore.problems.svg.lanes import Lanes
from evstore.problems.svg.markup.render import render
from evstore.problems.svg.operators import OPERATORS
from evstore.problems.svg.options import DrawingRules
from evstore.problems.svg.seeding import drawing_from
from evstore.search.walks.walker import Lane

WIDTH, HEIGHT = 67, 60
WEIGHTS = (4, 1, 2, 100)
DEFINITIONS = """<defs>
<linearGradient id="a"><stop stop-color="#fc0"/>
  <stop offset="1" stop-color="#03a" stop-opacity=".6"/></linearGradient>
<radialGradient id="b" fx=".4"><stop offset=".2" stop-color="#fff"/>
  <stop offset="1" stop-color="#a03"/></radialGradient>
<clipPath id="c"><circle cx="30" cy="30" r="22"/></clipPath>
<pattern id="p" width="8" height="8" patternUnits="userSpaceOnUse">
  <rect width="4" height="4" fill="#070"/></pattern>
</defs>"""
PIECES = (
    '<rect width="67" height="60" fill="#f4efe6"/>',
    '<rect x="8" y="9" width="30" height="20" rx="5" fill="url(#a)" stroke="#123" stroke-width="2"/>',
    '<circle cx="40" cy="30" r="14" fill="#c33" stroke="#36c" stroke-width="4" opacity=".7"/>',
    '<ellipse cx="25" cy="40" rx="18" ry="9" fill="url(#b)" transform="rotate(20 25 40)"/>',
    '<line x1="5" y1="50" x2="60" y2="8" stroke="#222" stroke-width="3" stroke-linecap="round"/>',
    '<path d="M6 6h40v40H6zM16 16h20v20H16z" fill="#2a7" fill-rule="evenodd" fill-opacity=".8"/>',
    '<path d="m10 30c5-25 30-25 40 0q-10 25-25 20a12 9 15 0 1-15-20z" fill="#e93"/>',
    '<polyline points="5,20 25,45 40,15 62,40" fill="none" stroke="#609" stroke-dasharray="9 4"/>',
    '<polygon points="-20,10 50,-15 90,50" fill="#59d" stroke="#000" stroke-linejoin="bevel"/>',
    '<g opacity=".5"><circle cx="20" cy="20" r="12" fill="#00f"/><circle cx="30" cy="22" r="12"/></g>',
    '<g clip-path="url(#c)"><rect x="20" y="5" width="40" height="30" fill="#0aa"/></g>',
    '<g id="words"><text x="33" y="40" font-size="18" text-anchor="middle" fill="#113">Ab &lt;</text></g>',
    '<rect x="40" y="32" width="24" height="24" fill="url(#p)"/>',
)
TARGET = PIECES[1] + PIECES[2] + PIECES[4] + '<circle cx="14" cy="46" r="8" fill="#282"/>'

bodies = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6, unique=True).map("".join)
random_seeds = st.integers(0, 2**64 - 1)


def markup(body):
    return f'<svg viewBox="0 0 {WIDTH} {HEIGHT}">{DEFINITIONS}{body}</svg>'.encode()


def drawing(body, arm="after"):
    return drawing_from(markup(body), "seed", WIDTH, HEIGHT, arm == "after")


@cache
def target(body):
    return render(to_svg(drawing(body)), WIDTH, HEIGHT)


@cache
def lanes_for(body=TARGET, arm="after"):
    """Shared between tests on purpose: what a worker did before must never matter."""
    return Lanes(target(body), DrawingRules.preset(arm), WEIGHTS)


def fresh_canvas(body=TARGET):
    return Lanes(target(body), DrawingRules(), WEIGHTS).canvas


def fresh_measures(content, body=TARGET):
    canvas = fresh_canvas(body)
    canvas.show(content)
    return canvas.measures.tolist()


def walk(
    lanes,
    parent,
    random_seed=0,
    operators=tuple(OPERATORS),
    draws=150,
    donor=None,
    share=0,
    shares=1,
    pace=0.0,
):
    indices = [list(OPERATORS).index(name) for name in operators]
    lane = Lane(
        round=0,
        lane=share,
        parent=parent,
        measures=(),
        donor=donor,
        operators=np.random.default_rng(random_seed).choice(indices, draws),
        random_seed=random_seed,
        share=share,
        shares=shares,
        pace=pace,
    )
    return lanes.walk(lane)


def candidates(lanes, parent, walked, donor=None):
    """Each valid step with its parent and itself, rebuilt from the edits, under the rules `after`."""
    lanes.canvas.show(parent)
    measures = lanes.canvas.measures
    for step in np.flatnonzero(walked.valid):
        child = apply(parent, walked.element[step].as_py(), walked.edit[step].as_py(), donor)
        yield step, parent, child
        now = walked.measures[step]
        if (now != measures).any() and now @ WEIGHTS <= measures @ WEIGHTS:
            parent, measures = child, now
