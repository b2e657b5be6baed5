"""A run from one seed changes what is wrong in that file, and nothing else."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from PIL import Image

from evstore.problems.svg.drawing import storing
from evstore.problems.svg.drawing.rewriting import to_svg
from evstore.problems.svg.images import to_png
from evstore.problems.svg.kind import prepare, problem
from evstore.problems.svg.options import DrawingOptions
from evstore.problems.svg.seeding import drawing_from, pruned
from tests.svg.markup.pictures import resvg
from tests.svg.search.scenes import DEFINITIONS, HEIGHT, PIECES, WIDTH, lanes_for, walk

ROOT = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-3 -2 {WIDTH * 0.9:g} {HEIGHT * 0.9:g}" role="img"'
HEAD = f"""<!-- @license MIT -->
{ROOT} class="icon" aria-label="A test" stroke-linecap="round" color="#135">
<title>Test</title>{DEFINITIONS}
<style>.warm {{ fill: #d82 }} ellipse {{ stroke: #222 }}</style>
<symbol id="pair" viewBox="0 0 9 9">
<circle cx="3" cy="3" r="3"/><rect x="4" y="4" width="9" height="4"/></symbol>
"""
STYLED = (
    '<circle class="warm" cx="18" cy="42" r="7"/>',
    '<rect x="12" y="12" width="20" height="14" fill="currentColor"/>',
    '<path d="m30 20h18v18z" style="fill:rgba(200,40,40,.8);stroke:#36c"/>',
    '<use href="#pair" x="25" y="15" width="24" height="24" fill="#c44"/>',
)
GROUPS = ("", ' fill="#06c" stroke="#400"', ' transform="translate(4 -3) scale(.9)"', ' opacity=".8"')
leaves = st.sampled_from((*PIECES[:4], *PIECES[4:11], PIECES[12], *STYLED))
trees = st.recursive(leaves, lambda inner: st.tuples(st.sampled_from(GROUPS), st.lists(inner, max_size=3)))
ICON = b"""<!-- @license ISC -->
<svg xmlns="http://www.w3.org/2000/svg" class="icon" width="24" height="24" viewBox="0 0 24 24" fill="none" \
stroke="currentColor" stroke-width="2" stroke-linecap="round" stroke-linejoin="round">
  <path d="M4 19.3v-14A2.5 2.5 0 0 1 6.5 2.8H19l1.3 9"/>
  <circle cx="13.1" cy="16.4" r="3.3"/>
</svg>
"""


def square(side, body):
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {side} {side}">{body}</svg>'.encode()


LOGO = square(
    96,
    '<rect width="96" height="96" fill="#fff"/><circle cx="40" cy="44" r="30" fill="#c8102e"/>'
    '<circle cx="66" cy="62" r="20" fill="#1d3c78"/>',
)


def markup(tree, ids):
    if isinstance(tree, str):
        return tree.replace(" ", f' id="part{next(ids)}" ', 1) + "\n"
    inner = "".join(markup(child, ids) for child in tree[1])
    return f'<!-- note {next(ids)} --><g id="group{next(ids)}" class="layer"{tree[0]}>\n{inner}</g>\n'


def structure(svg):
    root = etree.fromstring(svg)
    named = {
        element.get("id"): (element.get("class"), [outer.get("id") for outer in element.iterancestors()])
        for element in root.iter("*")
        if element.get("id", "").startswith(("part", "group"))
    }
    groups = {g.get("id"): dict(g.attrib) for g in root.iter("{*}g") if g.get("id", "").startswith("group")}
    comments = {
        (note.text, note.getparent() is not None and note.getparent().get("id"))
        for note in root.xpath("//comment()")
    }
    shown = {id: {k: v for k, v in attributes.items() if k != "display"} for id, attributes in groups.items()}
    return (
        dict(root.attrib),
        named,
        shown,
        comments,
        svg.count(b"currentColor") > 0,
        root.findtext("{*}title"),
    )


def missed(picture, svg):
    """The share of pixels at which resvg's render is far from a premultiplied picture."""
    theirs = np.asarray(Image.fromarray(resvg(svg, WIDTH)).convert("RGBa"))
    return (np.abs(theirs.astype(int) - picture).max(axis=2) > 70).mean()


@settings(max_examples=40)
@given(st.lists(trees, min_size=1, max_size=4), st.integers(0, 2**32), st.sampled_from(["after", "before"]))
def test_a_repair_keeps_the_files_structure_and_writes_what_it_measured(tops, random_seed, arm):
    ids = iter(range(10_000))
    svg = (HEAD + "".join(markup(tree, ids) for tree in tops) + "</svg>").encode()
    seed, lanes = drawing_from(svg, "seed", WIDTH, HEIGHT, arm == "after", repairs=True), lanes_for(arm=arm)
    repaired = walk(lanes, seed, random_seed, draws=300, donor=seed).head or seed
    for drawing in (repaired, pruned(repaired, random_seed)):
        written = to_svg(storing.load(storing.dump(drawing)))
        assert structure(written)[:4] == structure(svg)[:4]
        lanes.canvas.show(drawing)
        assert missed(lanes.canvas.picture(), written) < 0.012


def repair(tmp_path, seed, target, draws=4000):
    """The result of one lane, with the scores of the seed and of itself."""
    (tmp_path / "seed.svg").write_bytes(seed)
    (tmp_path / "target").write_bytes(target)
    options = DrawingOptions(target=tmp_path / "target", sources=(tmp_path / "seed.svg",))
    walker = problem(prepare(options), options)
    start = result = walker.first_seed(0)
    for pace in (1.0, 0.0):
        result = walk(walker, result, draws=draws, pace=pace).head or result
    return to_svg(result), walker.evaluate(start).score, walker.evaluate(result).score


@pytest.mark.parametrize("size", [16, 32, 100])
def test_a_right_seed_comes_back_as_it_was(tmp_path, size):
    assert repair(tmp_path, ICON, to_png(resvg(ICON, size))) == (ICON, 0, 0)


def test_only_the_shape_that_is_wrong_is_written_anew(tmp_path):
    result, before, after = repair(tmp_path, ICON.replace(b'cx="13.1"', b'cx="12"'), to_png(resvg(ICON, 96)))
    changed = set(result.splitlines()) - set(ICON.splitlines())
    assert [line.split()[0] for line in changed] in ([b"<circle"], [])
    assert float(etree.fromstring(result)[1].get("cx")) == pytest.approx(13.1, abs=0.05)
    assert after < before / 5


def test_a_new_colour_leaves_current_color_in_place(tmp_path):
    seed = square(9, '<rect width="6" height="6" fill="currentColor"/>')
    result = repair(tmp_path, seed, to_png(resvg(seed.replace(b"currentColor", b"#123456"), 36)), 500)[0]
    assert b'fill="currentColor" color="#123456"' in result


@pytest.mark.parametrize("quality", [20, 75])
@pytest.mark.parametrize("radius", [b"30", b"26"])
def test_the_noise_of_a_jpeg_is_not_drawn(tmp_path, quality, radius):
    Image.fromarray(resvg(LOGO, 192)).convert("RGB").save(file := io.BytesIO(), "JPEG", quality=quality)
    result = etree.fromstring(
        repair(tmp_path, LOGO.replace(b'r="30"', b'r="%s"' % radius), file.getvalue())[0]
    )
    assert [etree.QName(shape).localname for shape in result] == ["rect", "circle", "circle"]
    assert float(result[1].get("r")) == pytest.approx(30, abs=0.3)
    assert not any("opacity" in key for shape in result for key in shape.attrib)


def test_a_comment_cannot_become_markup_in_a_web_page():
    seed = b'<svg viewBox="0 0 9 9"><!--><img src=x onerror=alert(1)>--><rect width="6" height="6"/></svg>'
    assert b"<!-- ><img" in to_svg(drawing_from(seed, "seed", 9, 9, repairs=True))
