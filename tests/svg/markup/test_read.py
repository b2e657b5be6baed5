import base64
import codecs
import gzip
import io

import pytest
from PIL import Image

from evstore.errors import BadInput
from evstore.problems.svg.markup.files import read_seeds
from evstore.problems.svg.markup.read import read_svg, to_bytes
from tests.svg.markup.pictures import drawing, normalised

CLEAN = drawing(
    '\n<style>.a{fill:red}</style><circle id="c" class="a" r="9"/>'
    '\n<use xlink:href="#c" x="9"/><text>é</text>\n'
).decode()
DECLARED = '<?xml version="1.0" encoding="{}"?>\n' + CLEAN.replace("{", "{{").replace("}", "}}")
FORMS = {
    "byte order mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "UTF-16": DECLARED.format("UTF-16").encode("utf-16"),
    "UTF-16, big end first": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-16 still declared UTF-8": DECLARED.format("UTF-8").encode("utf-16"),
    "Latin-1": DECLARED.format("ISO-8859-1").encode("latin-1"),
    "blank lines before the declaration": b"\n\n" + DECLARED.format("UTF-8").encode(),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "no xmlns": CLEAN.replace(' xmlns="http://www.w3.org/2000/svg"', "").encode(),
    "no xmlns:xlink": CLEAN.replace(' xmlns:xlink="http://www.w3.org/1999/xlink"', "").encode(),
    "plain href": CLEAN.replace("xlink:href", "href").encode(),
    "entities": ('<!DOCTYPE svg [<!ENTITY red "fill:red">]>' + CLEAN.replace("fill:red", "&red;")).encode(),
    "fence": f"```svg\n{CLEAN}\n```\n".encode(),
    "prose and a fence": f"An `<svg a=..>` & more:\n\n```xml\n{CLEAN}\n```\nEnd with </svg>.".encode(),
    "prose on the same line": f"Sure! {CLEAN} Enjoy.".encode(),
    "a fence in UTF-16": f"```\n{CLEAN}\n```".encode("utf-16"),
    "a web page": f"<html><body>\n{CLEAN}\n</body></html>".encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_file(form):
    assert normalised(FORMS[form]) == normalised(CLEAN.encode())


def test_a_link_may_stand_past_line_65535():
    assert normalised(CLEAN.replace("\n", "\n" * 40_000).encode()) == normalised(CLEAN.encode())


def test_prefixed_elements_are_written_without_the_prefix():
    data = b'<svg:svg xmlns:svg="http://www.w3.org/2000/svg"><svg:g/></svg:svg>'
    assert to_bytes(read_svg(data, "a")) == b'<svg xmlns="http://www.w3.org/2000/svg"><g/></svg>\n'


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"<svg>\n<g>\n<rect x=1/></g></svg>", "a.svg, line 3: not well-formed"),
        (b"Here:\n\n```svg\n<svg>\n<text>a & b</text></svg>\n```", "a.svg, line 5: not well-formed"),
        (b'```svg\n<svg>\n<path d="M0 0 L', "a.svg, line 3: not well-formed"),
        (b"<svg>\n<text>\xe9</text></svg>", "a.svg, line 2: not well-formed"),
        (b"<svg><g/></svg>\nor\n<svg><g/></svg>", "a.svg, line 3: a second drawing"),
        (b'<svg>\n<g id="a"><use href="#a"/></g></svg>', "a.svg, line 2: this <use> draws #a"),
        (b'<svg><use id="a" href="#b"/><use id="b" href="#a"/></svg>', "leads back to it"),
        (b'<svg><script id="a"/><use id="a" href="#a"/></svg>', "leads back to it"),
        (b'Here:\n```\n<svg>\n<use id="a" href="#a"/></svg>', "a.svg, line 4: this <use>"),
        (b"", "no <svg> element"),
        (b"\x89PNG\r\n", "no <svg> element"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged gzip"),
    ],
)
def test_a_bad_file_is_told_why_and_where(data, message):
    with pytest.raises(BadInput, match=message):
        read_svg(data, "a.svg")


@pytest.mark.parametrize(
    "body",
    [
        "<script>BAD</script>",
        '<g onclick="BAD" ONLOAD="BAD"/>',
        "<foreignObject><p>BAD</p></foreignObject>",
        '<script xmlns="http://www.w3.org/1999/xhtml">BAD</script><img src="BAD"/>',
        '<a href=" java&#9;script:BAD"><g/></a>',
        '<a href="#a" xlink:href="javascript:BAD"/>',
        '<a><set attributeName="href" to="javascript:BAD"/></a>',
        '<image href="BAD.png"/><use xlink:href="BAD.svg#a"/><g xml:base="BAD/"/>',
        '<image href="data:image/svg+xml,BAD"/><image href="data:image/png;base64,BAD"/>',
        "<g fill=\"url(BAD.svg#a) red\" style=\"mask: u\\72l( 'BAD' );background:image-set('BAD' 1x)\"/>",
        '<style>@import "BAD.css"; @\\69mport url(BAD); @font-face{src:URL(BAD.woff)}</style>',
        '<?xml-stylesheet href="BAD.css"?>',
    ],
)
def test_scripts_and_outside_references_are_stripped(body):
    written = to_bytes(read_svg(drawing(body + '<circle r="7"/>'), "a"))
    assert b"BAD" not in written
    assert b'<circle r="7"/>' in written


def test_an_external_entity_is_not_read(tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("hidden")
    data = f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{secret.as_uri()}">]><svg><text>&e;</text></svg>'
    with pytest.raises(BadInput, match="line 1") as caught:
        read_svg(data.encode(), "a")
    assert "hidden" not in str(caught.value)


def test_an_external_dtd_is_not_read(tmp_path):
    dtd = tmp_path / "a.dtd"
    dtd.write_text('<!ATTLIST svg id CDATA "hidden"> not a DTD')
    assert read_svg(f'<!DOCTYPE svg SYSTEM "{dtd.as_uri()}"><svg/>'.encode(), "a").get("id") is None


def test_an_embedded_bitmap_stays():
    Image.new("RGB", (2, 2)).save(file := io.BytesIO(), "PNG")
    link = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    assert link.encode() in normalised(drawing(f'<image width="9" height="9" href="{link}"/>'))


def test_a_folder_gives_its_drawings_by_name_and_skips_a_bad_one(tmp_path):
    good = CLEAN.encode()
    files = {"b.SVG": good, "A.svgz": gzip.compress(good), "c.svg": b"<svg><g>", "._b.svg": b"", "d.png": b""}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "folder.svg").mkdir()
    (tmp_path / "reply.md").write_bytes(FORMS["fence"])
    warnings = []
    seeds = read_seeds([tmp_path / "reply.md", tmp_path], warnings.append)
    assert [name for name, _ in seeds] == ["reply.md", "A.svgz", "b.SVG"]
    assert len(warnings) == 1 and "c.svg, line 1" in warnings[0]


def test_no_good_seed_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match="holds no"):
        read_seeds([tmp_path], pytest.fail)
    (tmp_path / "a.svg").write_text("<svg><g>")
    with pytest.raises(BadInput, match="line 1"):
        read_seeds([tmp_path], pytest.fail)
    (tmp_path / "b.svg").write_text("<svg/>")
    with pytest.raises(BadInput, match=r"missing\.svg: No such file"):
        read_seeds([tmp_path, tmp_path / "missing.svg"], pytest.fail)
