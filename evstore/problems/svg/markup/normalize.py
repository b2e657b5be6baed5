"""Rewrites a drawing into a form whose shapes can be edited one by one, and keeps its picture."""

from copy import deepcopy

from lxml import etree

from evstore.problems.svg.markup.cascade import inline_styles
from evstore.problems.svg.markup.fold import fold_transforms
from evstore.problems.svg.markup.gradients import resolve_gradients
from evstore.problems.svg.markup.resolve import resolve
from evstore.problems.svg.markup.structure import settle_conditions
from evstore.problems.svg.markup.tidy import gather_definitions, tidy
from evstore.problems.svg.markup.tree import Element


def normalize(root: Element, fold: bool = True) -> Element:
    """A normalised copy of a tree from `read_svg`. Normalising it again changes nothing.

    Each leaf carries its own style, in attributes, with colours as hex and lengths as numbers. Paths are
    absolute. What has no exact rewrite, such as the turn of a `rect` or a masked group's transform, stays.
    Without `fold`, every transform stays where it is, as one matrix.
    """
    root = deepcopy(root)
    inline_styles(root)
    settle_conditions(root)
    resolve(root)
    resolve_gradients(root)
    if fold:
        fold_transforms(root)
    gather_definitions(root)
    tidy(root)
    etree.cleanup_namespaces(root)
    return root
