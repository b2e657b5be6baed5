"""Takes out of a drawing whatever could run, or make a viewer open a file or an address."""

import base64
import io
import re
from functools import lru_cache
from typing import Any

import tinycss2
from lxml import etree

from evstore.problems.svg.markup import limits
from evstore.problems.svg.markup.tree import HREF, RESOURCES, SHAPES, SVG, TEXTS, XML, Element, remove, tag

# A list of what stays is safer than a list of what goes: pasted into a page, <img> or <iframe> would be HTML.
# Animation is not on it, as <set> can write a link or a handler.
_KEPT = SHAPES | TEXTS | RESOURCES | {"svg", "g", "defs", "use", "a", "switch", "image", "stop", "style"}
NOTE = "{evstore}comment"
"""Stands for a comment while a tree is checked."""
_KEPT_TAGS = frozenset(SVG + name for name in _KEPT | {"title", "desc"}) | {NOTE}
_INKSCAPE = "{http://www.inkscape.org/namespaces/inkscape}"
_LAYERS = (_INKSCAPE + "label", _INKSCAPE + "groupmode")
_EMPTIED = frozenset({"script", "foreignObject", "metadata", "handler"})
_EMBEDDED = re.compile(r"data:(?:image/(?:png|jpe?g|gif|webp))?(?:;[\w=-]+)*?;base64,", re.IGNORECASE)
_MAY_FETCH = re.compile(r"\\|@|url\((?!#)|(?:src|image|image-set|expression)\(", re.IGNORECASE)
_DATA_URL = re.compile(r"""url\(\s*+["']?data:[^()]*+\)""")
_STRUCTURED = re.compile(r"[\\@([{]")
_FETCHING = frozenset({"url", "src", "image", "image-set", "-webkit-image-set", "expression"})
_NOT_CSS = frozenset({"id", "class", "d", "points", HREF})
# To a renderer, a reference to nothing is the same as a file that failed to load.
_NOWHERE = "url(#removed-reference)"


def sanitize(root: Element, name: str, layers: bool = False) -> None:
    """Leaves SVG's still elements, links within the file, embedded bitmaps, and perhaps named `layers`."""
    for element in [element for element in root.iter() if element.tag not in _KEPT_TAGS]:
        in_svg = str(element.tag).startswith(SVG)
        if in_svg and tag(element).startswith("fe"):
            continue
        if in_svg and len(element) and tag(element) not in _EMPTIED:
            # An unknown element draws nothing, but what it holds can still be referred to.
            element.tag, element.text = SVG + "defs", None
            element.attrib.clear()
        else:
            remove(element)
    pixels = 0
    for element in root.iter():
        for key, value in element.items():
            if not (_is_inert(key) or (layers and key in _LAYERS)):
                del element.attrib[key]
            elif key == HREF and not value.startswith("#"):
                size = _embedded_pixels(value) if tag(element) in ("image", "feImage") else 0
                pixels += size
                if not size:
                    del element.attrib[HREF]
            elif key not in _NOT_CSS and (safe := _contained(value, name)) is not value:
                element.set(key, safe)
    if pixels > limits.MAX_EMBEDDED_PIXELS:
        raise limits.too_much(name, f"embeds over {limits.MAX_EMBEDDED_PIXELS // 10**6} megapixels")
    for image in [image for image in root.iter(SVG + "image") if HREF not in image.attrib]:
        remove(image)
    for sheet in list(root.iter(SVG + "style")):
        etree.strip_elements(sheet, "*", with_tail=False)
        sheet.text = _contained(sheet.text or "", name)


@lru_cache(maxsize=1024)
def _is_inert(attribute: str) -> bool:
    if attribute.startswith("{"):
        return attribute in (HREF, XML + "space", XML + "lang")
    return not attribute.lower().startswith("on") and attribute.lower() not in ("href", "src", "ping")


def _embedded_pixels(link: str) -> int:
    """The size of the bitmap in a `data:` link; 0 if it is anything else."""
    if not (header := _EMBEDDED.match(link)):
        return 0
    from PIL import Image

    try:
        data = io.BytesIO(base64.b64decode(link[header.end() :] + "=="))
        with Image.open(data, formats=("PNG", "JPEG", "GIF", "WEBP")) as image:
            return image.width * image.height
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        return limits.MAX_EMBEDDED_PIXELS + 1
    except (OSError, ValueError):
        return 0


def _contained(css: str, name: str) -> str:
    if len(css) < limits.MAX_PROPERTY_LENGTH and not _STRUCTURED.search(css):
        return css
    # Embedded fonts go anyway, and are too long to be worth tokenising.
    css = _DATA_URL.sub(_NOWHERE, css)
    limits.check_css(css, name)
    if not _MAY_FETCH.search(css):
        return css
    return str(tinycss2.serialize(_without_fetches(tinycss2.parse_component_value_list(css))))


def _without_fetches(tokens: list[Any]) -> list[Any]:
    kept, importing = [], False
    for token in tokens:
        if importing or (token.type == "at-keyword" and token.lower_value == "import"):
            importing = token != ";"
            continue
        if token.type == "error":
            continue
        if _fetches(token):
            token = tinycss2.parse_one_component_value(_NOWHERE)
        elif token.type == "function":
            token.arguments = _without_fetches(token.arguments)
        elif token.type.endswith("block"):
            token.content = _without_fetches(token.content)
        kept.append(token)
    return kept


def _fetches(token: Any) -> bool:
    if token.type == "url":
        return not token.value.startswith("#")
    if token.type != "function" or token.lower_name not in _FETCHING:
        return False
    arguments = [part for part in token.arguments if part.type != "whitespace"]
    local = len(arguments) == 1 and arguments[0].type == "string" and arguments[0].value.startswith("#")
    return not (token.lower_name == "url" and local)
