"""Moves declarations out of style sheets and `style` attributes, with the cascade resolved."""

import math
import re
from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import cssselect2
import tinycss2

from evstore.problems.svg.markup import limits, transforms
from evstore.problems.svg.markup.numbers import NUMBER, Viewport, length
from evstore.problems.svg.markup.properties import INITIAL, MARKERS, computed
from evstore.problems.svg.markup.tree import SVG, Element, discard, remove, tag

# These change the picture and have no attribute, so they stay in `style` unless they have this value.
STYLE_ONLY = {
    "mix-blend-mode": "normal",
    "isolation": "auto",
    "font-kerning": "auto",
    "text-transform": "none",
    "text-shadow": "none",
    "white-space": "normal",
    "transform-box": "view-box",
    "background": "none",
    "background-color": "transparent",
    **dict.fromkeys(("transform", "d"), "none"),
    **dict.fromkeys(("x", "y", "cx", "cy", "r", "rx", "ry", "width", "height"), "auto"),
}

_Declaration = tuple[str, str, bool]
_WIDE_KEYWORDS = ("inherit", "initial", "unset")
_VARIABLE = re.compile(r"var\(\s*+(--[\w-]++)\s*+(?:,((?:[^()]|\([^()]*+\))*+))?\)")
_FONT = re.compile(
    rf"((?:(?:[a-z-]+|[1-9]00)\s+){{0,4}}?)({NUMBER}(?:%|[a-z]+)|[x-]*(?:small|medium|large)(?:e?r)?)"
    r"(?:\s*/\s*\S+)?\s+(\S.*)",
    re.IGNORECASE | re.DOTALL,
)
_DESCENDANT = re.compile(r"(?<![>+~\s])\s++(?![>+~])")
_DIMENSION = re.compile(rf"({NUMBER})([a-z]+)")
_DEGREES = {"deg": 1, "grad": 0.9, "rad": 180 / math.pi, "turn": 360}
_ONE_AXIS = {
    "translatex": "translate({} 0)",
    "translatey": "translate(0 {})",
    "scalex": "scale({} 1)",
    "scaley": "scale(1 {})",
    "skewx": "skewX({})",
    "skewy": "skewY({})",
}


def inline_styles(root: Element, name: str = "The drawing") -> None:
    """Sets each element's winning declarations as its attributes, and removes the sheets."""
    sheets = list(root.iter(SVG + "style"))
    matched = _matched(root, sheets, name) if sheets else {}
    for sheet in sheets:
        remove(sheet)
    _apply(root, matched)


def _apply(root: Element, matched: dict[Element, list[_Declaration]]) -> None:
    variables: dict[Element | None, ChainMap[str, str]] = {}
    unscoped: ChainMap[str, str] = ChainMap()
    for element in root.iter():
        declarations = [*matched.get(element, ()), *_declarations(element.get("style", ""))]
        declarations.sort(key=lambda declaration: declaration[2])
        scope = variables.get(element.getparent(), unscoped)
        if own := {name: value for name, value, _ in declarations if name.startswith("--")}:
            scope = scope.new_child(own)
        if scope is not unscoped:
            variables[element] = scope
            declarations[:0] = [(k, v, False) for k, v in element.items() if k in INITIAL and "var(" in v]
        discard(element, "style", "class")
        kept: dict[str, str] = {}
        for name, value, _ in declarations:
            for longhand, plain in _longhands(name, _substituted(value, scope)):
                if longhand in INITIAL or longhand == "transform-origin":
                    element.set(longhand, plain)
                elif longhand == "transform" and (converted := _attribute_transform(plain)) is not None:
                    element.set(longhand, converted)
                    kept.pop(longhand, None)
                else:
                    kept[longhand] = plain
        if style := ";".join(f"{name}:{value}" for name, value in kept.items() if value != STYLE_ONLY[name]):
            element.set("style", style)


def kept_style(element: Element) -> dict[str, str]:
    """The declarations that `inline_styles` left in the element's `style`."""
    return {name: value for name, value, _ in _declarations(element.get("style", ""))}


def _matched(root: Element, sheets: list[Element], name: str) -> dict[Element, list[_Declaration]]:
    """Each element's declarations from the sheets, weakest first."""
    matcher, census, tests = cssselect2.Matcher(), _Census(root), 0
    for sheet in sheets:
        if sheet.get("type", "").strip() not in ("", "text/css") or not _on_screen(sheet.get("media", "")):
            continue
        for rule in _rules(tinycss2.parse_stylesheet(sheet.text or "", True, True)):
            try:
                compiled = cssselect2.compile_selector_list(rule.prelude)
            except (cssselect2.SelectorError, SyntaxError, RecursionError):
                # The last two come from a selector too long to compile into Python.
                continue
            declarations = _declarations(tinycss2.serialize(rule.content))
            effort = census.effort(tinycss2.serialize(rule.prelude)) + len(declarations)
            for selector in compiled:
                if selector.pseudo_element is None:
                    matcher.add_selector(selector, declarations)
                    tests += census.candidates(selector) * effort
            if tests > limits.MAX_SELECTOR_TESTS:
                raise limits.too_much(
                    name, f"needs over {limits.MAX_SELECTOR_TESTS:,} steps to apply its CSS"
                )
    return {
        wrapper.etree_element: [declaration for match in matcher.match(wrapper) for declaration in match[-1]]
        for wrapper in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree()
    }


class _Census:
    """Enough about a tree to bound the work of matching a selector against it, before doing so."""

    def __init__(self, root: Element) -> None:
        elements = list(root.iter())
        self.size = len(elements)
        self.widest = max(map(len, elements))
        self.depth = max(len(list(element.iterancestors())) for element in elements if not len(element))
        self.tags = Counter(map(tag, elements))
        self.classes = Counter(word for element in elements for word in element.get("class", "").split())

    def candidates(self, selector: Any) -> int:
        if selector.id is not None:
            return 1
        if selector.class_name is not None:
            return self.classes[selector.class_name]
        return self.size if selector.local_name is None else self.tags[selector.local_name]

    def effort(self, selectors: str) -> int:
        """Each descendant step searches the ancestors, and some other steps search the siblings."""
        steps = max(len(_DESCENDANT.findall(part.strip())) for part in selectors.split(","))
        searches = min(4, len(re.findall(r"~(?!=)|:has|of-type| of ", selectors)))
        return int(math.comb(self.depth + steps, steps) * max(1, self.widest // 2) ** searches)


def _on_screen(media: str) -> bool:
    return media.strip().lower() in ("", "all", "screen")


def _rules(rules: list[Any]) -> Iterator[Any]:
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif getattr(rule, "lower_at_keyword", "") == "media" and _on_screen(
            tinycss2.serialize(rule.prelude)
        ):
            yield from _rules(tinycss2.parse_rule_list(rule.content or [], True, True))


@lru_cache(maxsize=1024)
def _declarations(text: str) -> tuple[_Declaration, ...]:
    return tuple(
        (
            item.name if item.name.startswith("--") else item.lower_name,
            tinycss2.serialize(item.value).strip(),
            item.important,
        )
        for item in tinycss2.parse_blocks_contents(text, True, True)
        if item.type == "declaration"
    )


def _substituted(value: str, scope: Mapping[str, str]) -> str:
    """The value with its `var()`s filled in. One that has no end leaves the property unset."""
    for _ in range(8):
        if "var(" not in value:
            return value
        if len(value) > limits.MAX_PROPERTY_LENGTH:
            break
        value = _VARIABLE.sub(lambda m: scope.get(m[1], m[2] or "unset").strip(), value)
    return "unset"


@lru_cache(maxsize=4096)
def _longhands(name: str, value: str) -> tuple[tuple[str, str], ...]:
    """What the declaration sets. An invalid one sets nothing, so a weaker one still counts."""
    if len(value) > limits.MAX_PROPERTY_LENGTH and name not in INITIAL:
        return ()
    if name == "marker":
        return tuple((longhand, value) for longhand in MARKERS)
    if name == "font":
        return _font(value)
    if name in INITIAL:
        valid = value.lower() in _WIDE_KEYWORDS or computed(name, value, INITIAL, Viewport(1, 1)) is not None
    else:
        valid = name in STYLE_ONLY or name == "transform-origin"
    return ((name, value),) if valid and value else ()


def _font(value: str) -> tuple[tuple[str, str], ...]:
    if not (match := _FONT.fullmatch(value)):
        return ()
    font = dict.fromkeys(("font-style", "font-variant", "font-weight", "font-stretch"), "normal")
    for word in match[1].lower().split():
        if word in ("italic", "oblique"):
            font["font-style"] = word
        elif word == "small-caps":
            font["font-variant"] = word
        elif word.endswith(("condensed", "expanded")):
            font["font-stretch"] = word
        elif word != "normal":
            font["font-weight"] = word
    return (*font.items(), ("font-size", match[2]), ("font-family", match[3]))


def _attribute_transform(css: str) -> str | None:
    """A CSS transform in the attribute's syntax. None if it has no such form, as with percentages."""

    def bare(match: re.Match[str]) -> str:
        value = float(match[1]) * _DEGREES[match[2]] if match[2] in _DEGREES else length(match[0])
        return match[0] if value is None or match[2] in ("em", "ex") else repr(value)

    if css.lower() == "none":
        return ""
    text = re.sub(
        r"\b([a-z]+[xy])\(([^()]*)\)",
        lambda match: _ONE_AXIS[match[1]].format(match[2]) if match[1] in _ONE_AXIS else match[0],
        _DIMENSION.sub(bare, css.lower()),
    )
    return text if transforms.checked(text) else None
