"""A file past each limit, and the words that its refusal must hold."""

import base64
import gzip
import io

from PIL import Image

from tests.svg.markup.pictures import drawing


def tenfold(template, levels):
    """Ten references to each level from the next."""
    return "".join(template(level, level - 1) for level in range(1, levels + 1))


def huge_bitmap():
    Image.new("1", (8000, 8000)).save(file := io.BytesIO(), "PNG")
    return drawing(f'<image href="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"/>')


def entity_bomb():
    entities = tenfold(lambda n, m: f'<!ENTITY e{n} "{f"&e{m};" * 10}">', 9)
    return f'<!DOCTYPE svg [<!ENTITY e0 "ha">{entities}]><svg><text>&e9;</text></svg>'.encode()


def use_bomb():
    return drawing(
        '<g id="a0"/>' + tenfold(lambda n, m: f'<g id="a{n}">' + f'<use href="#a{m}"/>' * 10 + "</g>", 9)
    )


def mask_bomb():
    masks = tenfold(lambda n, m: f'<mask id="a{n}">' + f'<rect class="a{m}"/>' * 10 + "</mask>", 9)
    return drawing("<style>" + tenfold(lambda n, m: f".a{m}{{mask:url(#a{m})}}", 9) + f"</style>{masks}")


OVERSIZED = {
    "bytes": (lambda: drawing(" " * 20_000_001), "over 20 MB"),
    "gzip": (lambda: gzip.compress(b" " * 1_000_000) * 2000, "over 20 MB"),
    "elements": (lambda: drawing("<g/>" * 4_000_000), "over 100,000 elements"),
    "attributes": (lambda: drawing("<g " + 'a="" ' * 1_000_001 + "/>"), "over 1,000,000 attributes"),
    "one value": (lambda: drawing(f'<path d="{"M0 0" * 3_000_000}"/>'), "over 10 MB"),
    "nesting": (lambda: drawing("<g>" * 128 + "</g>" * 128), "128 levels"),
    "deep nesting": (lambda: drawing("<g>" * 90_000 + "</g>" * 90_000), "128 levels"),
    "use chain": (
        lambda: drawing(tenfold(lambda n, m: f'<use id="a{n}" href="#a{m}"/>', 5000)),
        "128 levels",
    ),
    "use expansion": (use_bomb, "expands to over 100,000 elements"),
    "use of a long path": (
        lambda: drawing(f'<path id="a" d="{"M0 0" * 100_000}"/>' + '<use href="#a"/>' * 100),
        "expands to over 20 MB",
    ),
    "use expansion at the end of a large file": (
        lambda: drawing(
            '<g id="a">' + '<path d="M0 0" style="fill:red" x="1" y="1"/>' * 99_000 + '</g><use href="#a"/>'
        ),
        "expands to over 100,000 elements",
    ),
    "entities": (entity_bomb, "entities"),
    "element entities": (
        lambda: b'<!DOCTYPE svg [<!ENTITY e "<g/><g/><g/>">]>' + drawing("&e;" * 3_000_000),
        "entities that hold elements",
    ),
    "masks": (mask_bomb, "through clips, masks"),
    "bitmap": (huge_bitmap, "50 megapixels"),
    "CSS size": (lambda: drawing(f"<style>{';' * 5_000_000}</style>"), "1 MB of CSS"),
    "CSS nesting": (lambda: drawing(f'<g style="fill:{"(" * 5000}"/>'), "nests CSS"),
    "selectors": (
        lambda: drawing(f"<style>a {'g ' * 12}{{fill:red}}</style>" + "<g>" * 100 + "</g>" * 100),
        "steps to apply its CSS",
    ),
}
