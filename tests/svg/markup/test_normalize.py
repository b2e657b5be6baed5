import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from evstore.problems.svg.markup import pathdata
from evstore.problems.svg.markup.files import read_file
from evstore.problems.svg.markup.normalize import normalize
from evstore.problems.svg.markup.read import read_svg, to_bytes
from evstore.problems.svg.markup.tree import by_id, tag
from evstore_cli.normalize import command
from tests.svg.markup.pictures import drawing, normalised, resvg, share_off, smooth

TRAPS = sorted(Path(__file__).with_name("traps").glob("*.svg"))
STOPS = '<stop stop-color="red"/><stop offset="1" stop-color="blue"/>'
BOX = 'id="x" width="20" height="10"'


def subject(body):
    """The tag and other attributes of element `x`, once normalised."""
    element = by_id(normalize(read_svg(drawing(body), "test.svg")))["x"]
    return {"tag": tag(element), **element.attrib}


def assert_plain(data):
    for element in read_svg(data, "normalised").iter():
        assert tag(element) not in ("polygon", "polyline", "style", "use", "symbol")
        assert not pathdata.has_relative(element.get("d", ""))
        for name in ("fill", "stroke", "stop-color"):
            assert re.fullmatch(r"none|#[0-9a-f]{6}|url\(#.*", element.get(name, "none"))
            assert name not in element.get("style", "")


@pytest.mark.parametrize(
    ("own", "width", "dashes"),
    [
        ("", "2.5", "10 80"),
        ('font-size="3" stroke-width="inherit"', "2.5", "10 80"),
        ('stroke-width="1" stroke-dasharray="10%"', "5", "5"),
        ('stroke-width="initial" stroke-dasharray="initial"', "5", None),
    ],
)
def test_an_inherited_percentage_is_of_the_viewport_that_a_shape_is_in(own, width, dashes):
    body = f"""<symbol id="icon" viewBox="0 0 10 10"><circle cx="5" cy="5" r="3"/></symbol>
        <g stroke="red" stroke-width="5%" stroke-dasharray="20% 1em">
        <use href="#icon" width="50" height="50" {own}/></g>"""
    (circle,) = normalize(read_svg(drawing(body), "test.svg")).iter("{*}circle")
    assert (circle.get("stroke-width"), circle.get("stroke-dasharray")) == (width, dashes)


@pytest.mark.parametrize("trap", TRAPS, ids=lambda path: path.stem)
def test_traps_keep_their_picture_and_lose_their_transforms(trap):
    once = normalised(trap.read_bytes())
    assert share_off(resvg(trap.read_bytes()), resvg(once)) <= 0.001
    assert b"transform" not in once
    assert_plain(once)


@pytest.mark.parametrize("folder", ["editors", "model", "suite"])
def test_real_files_keep_their_picture_and_a_second_pass_changes_nothing(shared, folder):
    files = sorted((shared / "data" / "svg" / folder).rglob("*.svg"))
    assert files
    for file in files:
        data = file.read_bytes()
        once = normalised(data)
        assert normalised(once) == once, file
        assert_plain(once)
        if file.name in ("zero-size.svg", "negative-size.svg"):
            continue  # resvg refuses these, so there is no picture to keep.
        # resvg draws black where a browser reads an alpha in percent, so it is asked about the same number.
        data = data.replace(b"rgba(0, 127, 0, 50%)", b"rgba(0, 127, 0, 0.5)")
        assert share_off(resvg(data), resvg(once)) <= 0.001, file


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            f'<g fill="red" stroke="#00f8"><rect {BOX}/></g>',
            {"fill": "#ff0000", "stroke-opacity": "0.53333333"},
        ),
        (f'<g fill="#f008"><rect {BOX} fill="blue"/></g>', {"fill": "#0000ff", "fill-opacity": None}),
        (f'<g fill="currentColor"><rect {BOX} color="lime"/></g>', {"fill": "#00ff00"}),
        (f'<rect {BOX} opacity="50%" fill="rgb(0 128 0)"/>', {"opacity": "0.5", "fill": "#008000"}),
        (f'<style>#x{{fill:red!important}}</style><rect {BOX} style="fill:blue"/>', {"fill": "#ff0000"}),
        (f'<style>rect{{fill:red}}</style><rect {BOX} style="fill:nonsense"/>', {"fill": "#ff0000"}),
        (
            f"<style>rect:hover{{fill:red}}@media print{{*{{fill:red}}}}</style><rect {BOX}/>",
            {"fill": "#000000"},
        ),
        (f'<style>:root{{--a:red}}</style><rect {BOX} fill="var(--a, blue)"/>', {"fill": "#ff0000"}),
        (f'<rect {BOX} style="--a:var(--a);fill:var(--a)"/>', {"fill": "#000000"}),
        (
            f'<rect {BOX} style="transform:translateX(5px) scale(2)"/>',
            {"x": "5", "width": "40", "style": None},
        ),
        (f'<rect {BOX} style="transform:rotate(.5turn);transform-origin:center"/>', {"x": "44", "y": "54"}),
        (
            f'<rect {BOX} style="mix-blend-mode:multiply;line-height:2"/>',
            {"style": "mix-blend-mode:multiply"},
        ),
        ('<path id="x" d="M0 0H9" marker-end="url(#missing)"/>', {"marker-end": None}),
        ('<circle id="c" r="3"/><use id="x" href="#c" x="1" cx="junk"/>', {"cx": "1"}),
        ('<circle id="x" cx="50%" r="1in"/>', {"cx": "32", "cy": "0", "r": "96"}),
        (f'<rect {BOX} rx="8"/>', {"tag": "rect", "rx": "8", "ry": "5"}),
        ('<rect id="x" width="-5" height="5"/>', {"display": "none"}),
        ('<circle id="x" r="4" transform="scale(2 1)"/>', {"tag": "ellipse", "rx": "8", "transform": None}),
        (f'<rect {BOX} transform="rotate(90)"/>', {"x": "-10", "width": "10", "transform": None}),
        (f'<g transform="scale(3)"><rect {BOX} stroke="red"/></g>', {"stroke-width": "3", "width": "60"}),
        ('<text id="x" x="2" style="font:bold 5pt A B" transform="scale(3)">a</text>', {"font-size": "20"}),
        ('<defs><circle id="c" r="3"/></defs><use id="x" href="#c" x="4"/>', {"tag": "circle", "cx": "4"}),
        (f'<rect {BOX} stroke="red" transform="scale(2 1)"/>', {"transform": "matrix(2 0 0 1 0 0)"}),
        (f'<g transform="skewX(45)"><rect {BOX}/></g>', {"tag": "rect", "transform": "matrix(1 0 1 1 0 0)"}),
        ('<g id="x" opacity=".5" fill="red" data-name="a"/>', {"tag": "g", "opacity": "0.5", "fill": None}),
    ],
)
def test_what_an_element_becomes(body, expected):
    found = subject(body)
    assert {key: found.get(key) for key in expected} == expected


@pytest.mark.parametrize(
    "body",
    [
        '<text x="4" y="20" font-size="9" stroke="red" stroke-width=".3">a <tspan dy="3" fill="blue" '
        'font-size="150%">b <tspan stroke="none">c</tspan></tspan> <a href="#">d</a></text>',
        '<path id="p" d="M2 20Q20 0 40 20" fill="none"/><text><textPath href="#p">arch</textPath></text>',
        '<marker id="m" markerWidth="4" markerHeight="4"><rect width="4" height="4"/></marker>'
        '<polyline points="2 2 20 9 9 20" fill="none" marker-mid="url(#m)"/>',
        '<pattern id="p" width="4" height="4" patternUnits="userSpaceOnUse"><rect width="2" height="3"/>'
        '</pattern><rect width="30" height="30" fill="url(#p)"/>',
        '<filter id="f"><feGaussianBlur stdDeviation="1"/></filter>'
        '<circle cx="9" cy="9" r="8" filter="url(#f)"/>',
        f'<linearGradient id="g">{STOPS}</linearGradient>'
        '<path d="M9 0C40 0 40 20 9 20" fill="url(#g)" transform="rotate(30)"/>',
        '<clipPath id="c" clipPathUnits="objectBoundingBox"><rect width=".6" height="1"/></clipPath>'
        '<g clip-path="url(#c)"><g transform="rotate(40)"><rect x="9" width="9" height="9"/>'
        '<rect x="20" width="9" height="3"/></g></g>',
        '<svg x="4" width="20" height="30" viewBox="0 0 5 5"><circle cx="50%" cy="2" r="4"/></svg>',
        '<switch><circle systemLanguage="fr" r="30"/><circle r="9"/><circle r="20"/></switch>',
        '<g transform="scale(.5)"><rect width="9" height="30" transform="rotate(9)" '
        'style="transform-box:fill-box"/></g>',
    ],
)
def test_a_transform_around_hard_content_keeps_the_picture(body):
    data = drawing(f'<g transform="translate(3 5) scale(1.5)">{body}</g>')
    once = normalised(data)
    assert smooth(data).any()
    assert share_off(smooth(data), smooth(once)) <= 0.001
    assert normalised(once) == once


def test_gradients_stand_alone_and_unused_definitions_go():
    once = normalised(
        drawing(
            f'<linearGradient id="a" x2="50%">{STOPS}</linearGradient><linearGradient id="b" href="#a"/>'
            f'<metadata><x xmlns="urn:x"/></metadata><rect {BOX} fill="url(#b)"/>'
        )
    )
    ids = by_id(read_svg(once, "once"))
    assert set(ids) == {"b", "x"}
    assert (ids["b"].get("x2"), len(ids["b"])) == ("0.5", 2)
    assert b"href" not in once and b"metadata" not in once


def test_transforms_can_be_left_where_they_are():
    root = normalize(read_svg(drawing(f'<g id="g" transform="scale(2)"><rect {BOX}/></g>'), "a"), fold=False)
    assert (by_id(root)["g"].get("transform"), by_id(root)["x"].get("width")) == ("matrix(2 0 0 2 0 0)", "20")


def test_the_input_is_left_as_it_was():
    root = read_file(TRAPS[0])
    before = to_bytes(root)
    assert to_bytes(normalize(root)) != before == to_bytes(root)


@pytest.mark.parametrize("name", ["out.svg", "out.svgz"])
def test_the_command_prints_or_writes(tmp_path, name):
    expected = normalised(TRAPS[0].read_bytes())
    assert CliRunner().invoke(command, [str(TRAPS[0])]).stdout_bytes == expected
    assert CliRunner().invoke(command, [str(TRAPS[0]), "-o", str(tmp_path / name)]).stdout == ""
    assert to_bytes(normalize(read_file(tmp_path / name))) == expected
