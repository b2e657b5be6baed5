"""A repaired drawing as its author's own file, in which only what the search changed is different."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache
from html import escape
from itertools import count

from lxml import etree

from evstore.errors import Damaged
from evstore.problems.svg.drawing import writing
from evstore.problems.svg.drawing.genome import Fence, Genome, Original, read_frame
from evstore.problems.svg.drawing.restyling import Restyler
from evstore.problems.svg.drawing.writing import SHADE, Written
from evstore.problems.svg.markup import transforms
from evstore.problems.svg.markup.transforms import Matrix
from evstore.problems.svg.markup.tree import SVG, URL, Element, markup, tag

_KEPT_ON_A_GROUP = re.compile("id|class|role|tabindex|aria-.*|data-.*")


def to_svg(drawing: Genome) -> bytes:
    """The file that a drawing is exported as."""
    if drawing.frame.original is None:
        return writing.plain_svg(drawing)
    try:
        return _rewriter(drawing.packed_frame).write(drawing)
    except (etree.XMLSyntaxError, LookupError, ZeroDivisionError) as error:
        raise Damaged(
            f"A drawing in the store does not fit its seed ({error}). Restore the store."
        ) from error


@lru_cache(maxsize=8)
def _rewriter(packed_frame: bytes) -> "_Rewriter":
    original = read_frame(packed_frame).original
    assert original is not None
    return _Rewriter(packed_frame, original)


class _Rewriter:
    """Elements go by their place in the file, and the root is 0."""

    def __init__(self, packed_frame: bytes, original: Original) -> None:
        self._frame, self._original = read_frame(packed_frame), original
        self._written = writing.writer(packed_frame)
        self._root = etree.fromstring(original.text, etree.XMLParser(resolve_entities=False))
        self._elements = list(self._root.iter(etree.Element))
        self._places = {element: place for place, element in enumerate(self._elements)}
        self._restyler = Restyler(self._root)
        self._held: dict[int, list[int]] = defaultdict(list)
        self._orders: dict[int, int] = {}
        """Of each element that holds a shape at any depth, its first one's."""
        for name, place in original.holders.items():
            self._held[place].append(name)
            for element in (self._elements[place], *self._elements[place].iterancestors()):
                self._orders.setdefault(self._places[element], self._seed(name).order)
        # The instances of a shape that is also drawn where it stands would follow its edits.
        self._spells_out_uses = any(
            f'href="#{self._elements[place].get("id")}"'.encode() in original.text for place in self._orders
        )
        self._names_shapes = re.search(rb' id="s[0-9]+"', original.text) is not None
        self._fence_orders = [fence.order for fence in original.fences]
        self._markup = lru_cache(maxsize=None)(markup)
        self._edited = lru_cache(maxsize=4096)(self._edited_element)

    def write(self, drawing: Genome) -> bytes:
        seed, stack = self._frame.seed, drawing.translates.get
        names = {
            name for name in seed.keys() | drawing.shapes.keys() if seed.get(name) != drawing.shapes.get(name)
        }
        if not names:
            return self._original.text
        touched = {self._original.holders[name] for name in names & seed.keys()}
        if self._spells_out_uses:
            touched |= {place for place in self._held if tag(self._elements[place]) == "use"}
        changes: dict[int, tuple[int, str]] = {}
        added: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for place in touched:
            parts = tuple(
                (n, drawing.shapes[n], stack(n, ())) for n in self._held[place] if n in drawing.shapes
            )
            if place:
                changes[place] = self._edited(place, parts)
        # What the root itself holds is its CSS background.
        for name in sorted((names - seed.keys()) | set(self._held[0] if 0 in touched else ())):
            if name in drawing.shapes:
                new = self._written(name, drawing.shapes[name], stack(name, ()))
                fence = self._fence(new)
                added[fence.element].append((new.order, self._new_element(new, fence)))
        opening = deepcopy(self._root) if 0 in touched else self._root
        if 0 in touched:
            opening.set("style", f"{opening.get('style', '')};background:none".lstrip(";"))
        start, rest = _opening(opening, etree.tostring), self._children(self._root, changes, added)
        comments = (f"{markup(comment)}\n" for comment in self._root.itersiblings(preceding=True))
        closing = "".join(f"\n{markup(comment)}" for comment in self._root.itersiblings())
        return f"{''.join(reversed(list(comments)))}{start}{self._defined(rest)}</svg>{closing}\n".encode()

    def _seed(self, name: int) -> Written:
        return self._written(name, self._frame.seed[name], ())

    def _fence(self, shape: Written) -> Fence:
        return self._original.fences[max(bisect_right(self._fence_orders, shape.order) - 1, 0)]

    def _children(
        self, parent: Element, changes: dict[int, tuple[int, str]], added: dict[int, list[tuple[int, str]]]
    ) -> str:
        """In their new order. A comment, or anything else that is not drawn, moves with the next shape."""
        items, waiting, gap = [], "", escape(parent.text or "", quote=False)
        indent = gap if gap.isspace() else ""
        for child in parent:
            place = self._places.get(child, -1)
            if place in changes:
                order, text = changes[place]
            elif place in added or (place in self._orders and place not in self._held):
                text = f"{_opening(child, markup)}{self._children(child, changes, added)}</{tag(child)}>"
                order = self._orders.get(place, 0)
            else:
                order, text = self._orders.get(place, 0), self._markup(child)
            waiting += gap + text if text else ""
            gap = escape(child.tail or "", quote=False)
            if place in self._orders:
                items.append((order, waiting))
                waiting = ""
        items += [(order, indent + text) for order, text in added.get(self._places[parent], ())]
        return "".join(text for _, text in sorted(items, key=lambda item: item[0])) + waiting + gap

    def _edited_element(
        self, place: int, parts: tuple[tuple[int, bytes, tuple[str, ...]], ...]
    ) -> tuple[int, str]:
        """The order and the markup of an element whose shapes are now these."""
        element, shapes = self._elements[place], sorted(self._written(*part) for part in parts)
        if not shapes:
            return self._orders[place], self._restyler.hidden(element)
        first = self._seed(self._held[place][0])
        if shapes[0].tag is None and tag(element) != "use":
            return shapes[0].order, self._markup(element)
        if len(self._held[place]) == 1 and tag(element) != "use":
            return shapes[0].order, self._restyler.edited(element, first, shapes[0])
        own = [n for n, group in enumerate(first.groups) if self._original.groups.get(group) == place]
        depth = own[0] if own else len(first.groups)
        lines = [(shape.groups[depth:], self._restyler.spelt_out(shape)) for shape in shapes]
        body = re.sub(r'(?<=<g) id="[^"]*"|\n', "", "".join(writing.grouped(self._frame, lines)))
        kept = "".join(f' {k}="{escape(v)}"' for k, v in element.items() if _KEPT_ON_A_GROUP.fullmatch(k))
        return self._orders[place] if own else shapes[0].order, f"<g{kept}>{body}</g>"

    def _new_element(self, shape: Written, fence: Fence) -> str:
        frame = transforms.format_matrix(Matrix(*fence.matrix).inverse() @ Matrix(*shape.look.outer))
        placed = f"{frame} {escape(' '.join(shape.translates))}".strip()
        values = {key: value for key, value in shape.values.items() if key != "transform"}
        values = ({"id": f"s{shape.name}"} if self._names_shapes else {}) | values
        return self._restyler.spelt_out(
            shape._replace(values=values | ({"transform": placed} if placed else {}))
        )

    def _defined(self, body: str) -> str:
        """With the gradients that edits made, and the clips that stand for the viewports of instances."""
        ids = (id for n in count(1) if f'"{(id := f"shade{n}")}"'.encode() not in self._original.text)
        shades: dict[str, str] = defaultdict(lambda: next(ids))
        body = re.sub("\1(.*?)\2", lambda found: shades[found[1]], body)
        listed = [shade.replace(SHADE, id) for shade, id in shades.items()]
        missing = {id for id in URL.findall(body) if f'id="{id}"' not in body} - {*shades.values()}
        if missing:
            own = etree.fromstring(writing.document(self._frame, ""), etree.XMLParser(resolve_entities=False))
            listed += [markup(part) for part in own.iterfind(f"{SVG}defs/*") if part.get("id") in missing]
        end = len(body.rstrip())
        return f"{body[:end]}\n<defs>{''.join(listed)}</defs>{body[end:]}" if listed else body


def _opening(element: Element, write: Callable[[Element], str | bytes]) -> str:
    """Its start tag."""
    text = write(etree.Element(element.tag, element.attrib, element.nsmap))
    return (text if isinstance(text, str) else text.decode())[:-2] + ">"
