"""A run from one seed changes what is wrong in that file, and nothing else."""

import io
import re

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from lxml import etree
from PIL import Image

from evstore.problems.svg.drawing import storing
from evstore.problems.svg.drawing.edits import apply
from evstore.problems.svg.drawing.rewriting import to_svg
from evstore.problems.svg.images import to_png
from evstore.problems.svg.kind import prepare, problem
from evstore.problems.svg.operators import OPERATORS
from evstore.problems.svg.options import DrawingOptions
from evstore.problems.svg.seeding import drawing_from, pruned
from tests.svg.markup.pictures import resvg
from tests.svg.search import scenes
from tests.svg.search.scenes import DEFINITIONS, HEIGHT, PIECES, WIDTH, bodies, lanes_for, random_seeds, walk

ROOT = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-3 -2 {2 * WIDTH} {2 * HEIGHT}" role="img"'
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
leaves = st.sampled_from((*PIECES[:11], *STYLED))
trees = st.recursive(leaves, lambda inner: st.tuples(st.sampled_from(GROUPS), st.lists(inner, max_size=3)))
forests = st.lists(trees, min_size=1, max_size=4)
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


def markup(tree, ids, key):
    """Each element is named by the attribute `key`."""
    if isinstance(tree, str):
        return tree.replace(" ", f' {key}="part{next(ids)}" ', 1) + "\n"
    inner = "".join(markup(child, ids, key) for child in tree[1])
    return f'<!-- note {next(ids)} --><g {key}="group{next(ids)}" class="layer"{tree[0]}>\n{inner}</g>\n'


def structure(svg, key):
    """The frame, the title, each group's attributes, each comment's group, and each element's groups."""
    root = etree.fromstring(svg)
    named = {e.get(key): e for e in root.iter("*") if e.get(key, "").startswith(("part", "group"))}
    groups = {name: {**e.attrib, "display": None} for name, e in named.items() if name.startswith("group")}
    comments = {(c.text, *(e.get(key) for e in c.iterancestors())) for c in root.xpath("//comment()")}
    places = {(name, e.get("class"), *(g.get(key) for g in e.iterancestors())) for name, e in named.items()}
    return dict(root.attrib), root.findtext("{*}title"), groups, comments, places


def missed(picture, svg):
    """The share of pixels at which resvg's render is far from a premultiplied picture."""
    theirs = np.asarray(Image.fromarray(resvg(svg, WIDTH)).convert("RGBa"))
    return (np.abs(theirs.astype(int) - picture).max(axis=2) > 70).mean()


@settings(max_examples=30, phases=[Phase.generate])
@given(forests, random_seeds, st.sampled_from(["after", "before"]), st.sampled_from(["id", "data-name"]))
def test_a_repair_keeps_the_files_structure_and_writes_what_it_measured(tops, random_seed, arm, key):
    ids = iter(range(10_000))
    body = "".join(markup(tree, ids, key) for tree in tops)
    svg = (HEAD + f'<g transform="scale(2)">{body}</g></svg>').encode()
    seed, lanes = drawing_from(svg, "seed", WIDTH, HEIGHT, arm == "after", repairs=True), lanes_for(arm=arm)
    repaired = walk(lanes, seed, random_seed, draws=300, donor=seed).head or seed
    *whole, places = structure(svg, key)
    for drawing in (repaired, pruned(repaired, random_seed)):
        written = to_svg(storing.load(storing.dump(drawing)))
        *whole_now, places_now = structure(written, key)
        assert whole_now == whole
        # A shape that the target lacks is hidden if it has an id, and otherwise goes.
        assert places_now == places if key == "id" else places_now <= places
        lanes.canvas.show(drawing)
        assert missed(lanes.canvas.picture(), written) < 0.012


@settings(max_examples=10)
@given(bodies, random_seeds)
def test_every_draw_of_a_repair_measures_as_its_edit_drawn_afresh(body, random_seed):
    lanes, seed = lanes_for(), drawing_from(scenes.markup(body), "seed", WIDTH, HEIGHT, repairs=True)
    walked = walk(lanes, seed, random_seed, [*OPERATORS, *["restore"] * 4], draws=300)
    for step, _, child in scenes.candidates(lanes, seed, walked):
        lanes.canvas.show(child)
        assert lanes.canvas.measures.tolist() == walked.measures[step].tolist(), walked.edit[step]


def test_restore_gives_a_bent_shape_its_authors_form_where_it_now_stands():
    triangle = '<path d="M{} 10L{} 14L{} 45Z" fill="#036"/>'
    seed = drawing_from(scenes.markup(triangle.format(10, 40, 20)), "seed", WIDTH, HEIGHT, repairs=True)
    bent = apply(seed, f"s{min(seed.shapes)}", "move +12,0; node 3 +4,0", None)
    head = walk(lanes_for(triangle.format(22, 52, 32)), bent, operators=["restore"]).head
    assert triangle.format(22, 52, 32).encode() in to_svg(head)


def repair(tmp_path, seed, target, draws=3000, others=(), **asked):
    """The result of one lane, with the scores of the seed and of itself."""
    sources = tuple(tmp_path / f"{number}.svg" for number in range(1 + len(others)))
    for path, svg in zip(sources, (seed, *others), strict=True):
        path.write_bytes(svg)
    (tmp_path / "target").write_bytes(target)
    options = DrawingOptions(target=tmp_path / "target", sources=sources, **asked)
    walker = problem(prepare(options), options)
    start = result = walker.first_seed(0)
    for pace in (1.0, 0.05, 0.0):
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


def test_a_right_seed_among_others_keeps_its_picture(tmp_path):
    moved = ICON.replace(b'cx="13.1"', b'cx="10"')
    result = repair(tmp_path, ICON, to_png(resvg(ICON, 32)), others=[moved])[0]
    assert np.abs(resvg(result, 256).astype(int) - resvg(ICON, 256))[..., 3].mean() < 0.05


@pytest.mark.parametrize("size", [48, 160])
def test_a_shape_that_is_only_out_of_place_keeps_its_form_and_its_style(tmp_path, size):
    seed = ICON.replace(b"M4 19.3v-14A2.5 2.5 0 0 1 6.5 2.8H19", b"M4.6 19.8v-14A2.5 2.5 0 0 1 7.1 3.3H19.6")
    path, circle = etree.fromstring(repair(tmp_path, seed, to_png(resvg(ICON, size)))[0])
    assert (list(path.attrib), circle.attrib) == (["d"], etree.fromstring(ICON)[1].attrib)
    numbers = [float(number) for number in re.findall(r"[\d.]+", path.get("d"))]
    wanted = [4, 19.3, 4, 5.3, 2.5, 2.5, 0, 0, 1, 6.5, 2.8, 19, 2.8, 20.3, 11.8]
    assert numbers == pytest.approx(wanted, abs=0.15 * 24 / size)
    assert (numbers[0], numbers[10]) == (numbers[2], numbers[12])


@pytest.mark.parametrize(
    ("clean", "slip"),
    [
        ('<circle cx="30" cy="30" r="20"/>', '<ellipse cx="30" cy="30" rx="19.9" ry="20"/>'),
        ('<path d="M9 9L50 9L30 50Z"/>', '<path d="M9 9L50 9.2L30 50Z"/>'),
        ('<path d="M9 9C20 4 40 4 50 9L30 50Z"/>', '<path d="M9 9C20 8.8 40 8.8 50 9L30 50Z"/>'),
        ('<path d="M9 9L50 9L50 30L31 50L9 30Z"/>', '<path d="M9 9L50 9L31 30L30.5 50L30 30Z"/>'),
        ('<path d="M9 9C20 2 40 2 50 9L30 50Z"/>', '<path d="M9 9C70 2 0 2 50 9L30 50Z"/>'),
    ],
    ids=["nearly round", "nearly level", "nearly straight", "a needle", "doubling back"],
)
def test_what_no_artist_would_draw_costs_detail(clean, slip):
    details = [scenes.fresh_measures(scenes.drawing(body))[3] for body in (clean, slip)]
    assert details[1] > details[0] + 2


@pytest.mark.parametrize("others", [[], [LOGO]])
@pytest.mark.parametrize("colours", [None, "black,#ff0000"])
def test_the_search_keeps_to_the_colours_and_the_background_that_were_asked_for(tmp_path, others, colours):
    seed, target = LOGO.replace(b'cx="40"', b'cx="37"'), to_png(resvg(LOGO, 96))
    result = repair(tmp_path, seed, target, 1000, others, colours=colours, background="none")[0]
    fills = {shape.get("fill") for shape in etree.fromstring(result)}
    assert fills == ({"#000000", "#ff0000"} if colours else {"#c8102e", "#1d3c78"})
    assert not resvg(result, 96)[:8, :, 3].any()


def test_a_right_pattern_stays_though_cairo_draws_it_otherwise(tmp_path):
    seed = square(67, DEFINITIONS + PIECES[12])
    assert repair(tmp_path, seed, to_png(resvg(seed, 90)), 500)[1:] == (0, 0)


@pytest.mark.parametrize(
    ("effect", "kind"),
    [
        ('<feGaussianBlur stdDeviation="3"/>', "filter"),
        ('<feDropShadow dx="3" dy="3" stdDeviation="2"/>', "filter"),
        ('<rect width="96" height="96" fill="#fff"/><circle cx="20" cy="20" r="7"/>', "mask"),
    ],
)
def test_a_shape_whose_effect_the_search_cannot_draw_is_left_alone(tmp_path, effect, kind):
    body = f'<{kind} id="e">{effect}</{kind}><circle cx="20" cy="20" r="12" fill="#c33" {kind}="url(#e)"/>'
    right = square(96, body + '<rect x="60" y="60" width="20" height="20" fill="#036"/>')
    seed = right.replace(b"#036", b"#247")
    assert repair(tmp_path, seed, to_png(resvg(right, 192)), 1000)[0].strip() == right.replace(
        b"#036", b"#003366"
    )


def test_a_new_colour_leaves_current_color_in_place(tmp_path):
    seed = square(9, '<rect width="6" height="6" fill="currentColor"/>')
    result = repair(tmp_path, seed, to_png(resvg(seed.replace(b"currentColor", b"#123456"), 36)), 500)[0]
    assert b'fill="currentColor" color="#123456"' in result


@pytest.mark.parametrize("quality", [20, 75])
@pytest.mark.parametrize(("radius", "others"), [(b"30", []), (b"26", []), (b"26", [ICON])])
def test_the_noise_of_a_jpeg_is_not_drawn(tmp_path, quality, radius, others):
    Image.fromarray(resvg(LOGO, 192)).convert("RGB").save(file := io.BytesIO(), "JPEG", quality=quality)
    result = etree.fromstring(
        repair(tmp_path, LOGO.replace(b'r="30"', b'r="%s"' % radius), file.getvalue(), others=others)[0]
    )
    assert [etree.QName(shape).localname for shape in result] == ["rect", "circle", "circle"]
    assert float(result[1].get("r")) == pytest.approx(60 if others else 30, rel=0.01)
    assert not any("opacity" in key for shape in result for key in shape.attrib)


BARS = square(
    24,
    '<rect width="24" height="24" fill="#fff"/><path d="M3 6h18M3 12h11M9 18l9-2" stroke="#000" '
    'stroke-width="2" stroke-linecap="round"/><circle cx="5" cy="18" r="2.5"/>',
)


def _softened(side, kind):
    small = Image.fromarray(resvg(BARS, 768)).reduce(8 if side > 96 else 1)
    return to_png(np.asarray(small.resize((side, side), Image.Resampling[kind])))


@pytest.mark.parametrize("size", [(288, "BICUBIC"), (144, "BICUBIC"), (288, "NEAREST"), (96, "BILINEAR")])
def test_the_blur_of_a_resized_picture_is_not_painted_onto_its_trace(tmp_path, size):
    (tmp_path / "target").write_bytes(_softened(*size))
    options = DrawingOptions(target=tmp_path / "target")
    walker = problem(prepare(options), options)
    first = walker.first_seed(0)
    assert to_svg(walk(walker, first, draws=3000).head or first) == to_svg(first)


def test_a_repair_towards_an_enlargement_mends_the_fault_and_adds_no_halo(tmp_path):
    result = repair(tmp_path, BARS.replace(b'cx="5"', b'cx="6"'), _softened(288, "BICUBIC"))[0]
    *others, dot = etree.fromstring(result)
    assert [dict(shape.attrib) for shape in others] == [dict(s.attrib) for s in etree.fromstring(BARS)[:-1]]
    assert [float(dot.get(name)) for name in ("cx", "cy", "r")] == pytest.approx([5, 18, 2.5], abs=0.05)


def test_a_comment_cannot_become_markup_in_a_web_page():
    seed = b'<svg viewBox="0 0 9 9"><!--><img src=x onerror=alert(1)>--><rect width="6" height="6"/></svg>'
    assert b"<!-- ><img" in to_svg(drawing_from(seed, "seed", 9, 9, repairs=True))
