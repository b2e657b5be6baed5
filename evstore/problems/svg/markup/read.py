"""Turns a file, as an editor or a model left it, into a tree that is safe to work on."""

import codecs
import gzip
import io
import re
import zlib
from copy import deepcopy

from lxml import etree

from evstore.errors import BadInput
from evstore.problems.svg.markup import limits
from evstore.problems.svg.markup.cascade import inline_styles
from evstore.problems.svg.markup.sanitize import NOTE, sanitize
from evstore.problems.svg.markup.tree import HREF, SVG, SVG_NAMESPACE, XLINK_NAMESPACE, Element

_OPENING = rb"<\?xml\s|<!DOCTYPE\s+svg|<(?:svg:)?svg(?:\s|>(?=\s*<))"
# A drawing that starts a line, or follows a fence, is not a mention of <svg> in a sentence.
_STARTS = (
    re.compile(rb"(?:^[ \t]*+|```\w*+ ?)(" + _OPENING + b")", re.M),
    re.compile(b"(" + _OPENING + b")"),
)
_COMMENTED = (
    "svg",
    "g",
    "a",
    "defs",
    "symbol",
    "clipPath",
    "mask",
    "pattern",
    "linearGradient",
    "radialGradient",
)
_LAST_STORED_LINE = 65535
_SVG_TAG = re.compile(rb"<(/?)(?:svg:)?svg(?:\s[^<>]*+)?>")
_FENCE = re.compile(rb"^[ \t]*+(?:```|~~~)", re.M)


def read_svg(data: bytes, name: str, comments: bool = False) -> Element:
    """The root of the drawing in `data`. `name` is what messages call it.

    Every element is in the SVG namespace and every link is an `xlink:href`. There are no entities,
    scripts or outside references, and `comments` and the names of layers only if asked for.
    Raises BadInput if it is malformed or past a limit.
    """
    if data.startswith(b"\x1f\x8b"):
        data = _unzipped(data, name)
    limits.check_text(data, name)
    encoding = None
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # The mark outranks the declaration, which an editor leaves as it was when it saves as UTF-16.
        data, encoding = data.decode("utf-16", "replace").encode(), "utf-8"
        limits.check_text(data, name)
    parsed, lines_before = _parse(data.removeprefix(codecs.BOM_UTF8), name, encoding, comments)
    root = _in_svg_namespace(parsed, lines_before)
    sanitize(root, name, layers=comments)
    limits.check_tree(root, name)
    if sheets := [sheet.text or "" for sheet in root.iter(SVG + "style")]:
        # A sheet is one more way to repeat a value or a reference, so the limits hold for its outcome too.
        limits.check_css("".join(sheets), name)
        styled = deepcopy(root)
        inline_styles(styled, name)
        limits.check_tree(styled, name)
    etree.cleanup_namespaces(root)
    if comments:
        _restore_comments(root, parsed)
    return root


def _restore_comments(root: Element, parsed: Element) -> None:
    """Those inside text and styles are left out."""
    for element in list(root.iter(NOTE)):
        parent, comment = element.getparent(), _comment(element.text or "")
        assert parent is not None
        comment.tail = element.tail
        parent.replace(element, comment)
    for before in reversed(list(parsed.itersiblings(etree.Comment, preceding=True))):
        root.addprevious(_comment(before.text or ""))
    for after in reversed(list(parsed.itersiblings(etree.Comment))):
        root.addnext(_comment(after.text or ""))


def _comment(text: str) -> Element:
    """Pasted into a web page, one that opened with `>` would end there."""
    return etree.Comment(f" {text}" if text.startswith((">", "->")) else text)


def to_bytes(root: Element) -> bytes:
    """The drawing as a UTF-8 file."""
    parts = (*reversed(list(root.itersiblings(preceding=True))), root, *root.itersiblings())
    return b"".join(etree.tostring(part, encoding="utf-8", with_tail=False) + b"\n" for part in parts)


def _unzipped(data: bytes, name: str) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"{name} is a damaged gzip file ({error}). Save it again.") from error


def _parse(data: bytes, name: str, encoding: str | None, comments: bool) -> tuple[Element, int]:
    """The root as written, and how many lines of the file come before the drawing."""
    if b"xlink:" in data and b"xmlns:xlink" not in data:
        # Drawings written for a web page leave it out, as HTML needs no declaration.
        data = re.sub(rb"<svg(?=[\s>])", f'<svg xmlns:xlink="{XLINK_NAMESPACE}"'.encode(), data)
    if b"<!ENTITY" in data:
        # libxml2 reads an entity's elements without the prefixes in scope where it is used.
        declarations, closer, body = data.partition(b"]>")
        data = declarations.replace(b" xlink:href", b" href") + closer + body if closer else data
    parser = etree.XMLParser(
        encoding=encoding,
        resolve_entities="internal",
        no_network=True,
        remove_comments=not comments,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(data, parser)
        if root.tag in ("svg", SVG + "svg"):
            return root, 0
    except etree.XMLSyntaxError:
        pass
    start, end = _span(data, name)
    lines_before = data.count(b"\n", 0, start)
    try:
        root = etree.fromstring(data[start:end], parser)
    except etree.XMLSyntaxError as error:
        raise _malformed(error, name, lines_before) from error
    if root.tag not in ("svg", SVG + "svg"):
        raise BadInput(f'{name} is not an SVG drawing. Its root must be <svg xmlns="{SVG_NAMESPACE}">.')
    return root, lines_before


def _span(data: bytes, name: str) -> tuple[int, int]:
    """Where the drawing lies among the prose and fences around it."""
    opening = _STARTS[0].search(data) or _STARTS[1].search(data)
    if not opening:
        raise BadInput(f"{name} has no <svg> element. Give an SVG drawing.")
    start, depth = opening.start(1), 0
    for mark in _SVG_TAG.finditer(data, start):
        depth += -1 if mark[1] else 0 if mark[0].endswith(b"/>") else 1
        if depth <= 0:
            other = _STARTS[0].search(data, mark.end())
            if other and data.find(b"</svg>", other.end()) > 0:
                line = data.count(b"\n", 0, other.start(1)) + 1
                raise BadInput(f"{name}, line {line}: a second drawing starts here. Keep one in a file.")
            return start, mark.end()
    fence = _FENCE.search(data, start)
    return start, fence.start() if fence else len(data)


def _malformed(error: etree.XMLSyntaxError, name: str, lines_before: int) -> BadInput:
    cause = re.sub(r", line \d+, column \d+$", "", error.msg).strip()
    if "Excessive depth" in cause:
        return limits.too_much(name, f"nests over {limits.MAX_DEPTH} levels deep")
    if "amplification" in cause:
        return limits.too_much(name, "has entities that expand to many times its size")
    if "XML_PARSE_HUGE" in cause or "too long" in cause:
        return limits.too_much(name, "has a single value of over 10 MB")
    cause = re.sub(r"line (\d+)", lambda match: f"line {int(match[1]) + lines_before}", cause)
    line = (error.lineno or 1) + lines_before
    return BadInput(f"{name}, line {line}: not well-formed XML ({cause}). Mend that line or save it again.")


def _in_svg_namespace(parsed: Element, lines_before: int) -> Element:
    """A copy with SVG as its default namespace, which lxml cannot change on a tree that it has built."""

    def fill(copy: Element, source: Element) -> None:
        copy.text, copy.tail = source.text, source.tail
        if (link := copy.attrib.pop("href", None) or copy.get(HREF)) is not None:
            copy.set(HREF, link.strip())
            if (line := (source.sourceline or 1) + lines_before) < _LAST_STORED_LINE:
                copy.sourceline = line  # type: ignore[misc]
        if str(source.tag).rpartition("}")[2] not in _COMMENTED:
            etree.strip_elements(source, etree.Comment, with_tail=False)
            copy.text = source.text
        for child in source.iterchildren("*", etree.Comment):
            if child.tag is etree.Comment:  # type: ignore[comparison-overlap]
                # The passes that check a tree expect only elements.
                note = etree.SubElement(copy, NOTE)
                note.text, note.tail = child.text, child.tail
                continue
            name = str(child.tag).replace(NOTE, "unknown")
            name = name if name.startswith("{") else SVG + name.rpartition(":")[2]
            fill(etree.SubElement(copy, name, child.attrib), child)

    prefixes = {prefix: uri for prefix, uri in parsed.nsmap.items() if prefix == "inkscape"}
    root = etree.Element(
        SVG + "svg", parsed.attrib, {None: SVG_NAMESPACE, "xlink": XLINK_NAMESPACE} | prefixes
    )
    fill(root, parsed)
    return root
