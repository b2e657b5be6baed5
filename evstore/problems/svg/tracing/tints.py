"""Give one ink to a thin line or a word.

A line that is too thin to fill its pixels looks like a broader one in a paler ink. So its pieces come out in
several tints, and so do the letters of a word. They all take the ink, and fitting then narrows them.
"""

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels, Mask
from evstore.problems.svg.tracing.regions import borders

THIN_PX = 2.1
LETTER_PX, LETTER_GAP_PX = 20.0, 4.5
FAINTEST = 0.3
"""The least strength of a tint, as a share of its ink's."""


def inked_alike(regions: Labels, labels: Ints, palette: Floats, scale: int) -> Ints:
    """The label that each region should have. `palette` is NaN for a paint that is not flat."""
    one, other, lengths = borders(regions)
    one, other, lengths = np.r_[one, other], np.r_[other, one], np.r_[lengths, lengths] / scale
    count, areas = len(labels), np.bincount(regions.ravel()) / scale**2
    perimeters = np.bincount(one, lengths, count)
    thin = 2 * areas < THIN_PX * perimeters
    if not thin.any():
        return labels
    boxes = np.array([[[y.start, x.start], [y.stop, x.stop]] for y, x in ndimage.find_objects(regions + 1)])
    middles, sizes = boxes.mean(axis=1) / scale, (boxes[:, 1] - boxes[:, 0]) / scale
    small = (2 * areas < 0.85 * THIN_PX * perimeters) & (sizes.max(axis=1) < LETTER_PX)
    # A long line that slants or bends fills some pixels, and so shows its true colour, unless it is finer.
    thin &= small | (sizes.min(axis=1) < THIN_PX + 0.3) | (2 * areas < perimeters)
    beside = sparse.coo_array((lengths, (one, labels[other])), (count, len(palette))).tocsr()
    papers = np.asarray(beside.argmax(axis=1)).ravel()
    inks = palette[labels] - palette[papers]

    end_on = thin[one] & (lengths < np.maximum(0.2 * perimeters[one], 3)) & (labels[other] != papers[one])
    letters = _neighbours(np.flatnonzero(small), middles, sizes)
    one, other = np.r_[one[end_on], letters[0]], np.r_[other[end_on], letters[1]]
    kin = (papers[one] == papers[other]) & _are_tints(inks[one], inks[other])
    one, other = one[kin], other[kin]
    links = sparse.coo_array((np.ones(len(one)), (one, other)), (count, count))
    groups, found = sparse.csgraph.connected_components(links, directed=False)[1], labels.copy()
    strengths = np.linalg.norm(inks, axis=1)
    for group in np.unique(groups[one]):
        members = np.flatnonzero(groups == group)
        # The strongest ink that is more than a stray speck.
        members = members[np.argsort(-strengths[members], kind="stable")]
        masses = np.cumsum(areas[members] * strengths[members])
        lead = members[((masses > 0.2 * masses[-1]) | ~thin[members]).argmax()]
        found[members[thin[members] & (strengths[members] > FAINTEST * strengths[lead])]] = labels[lead]
    return found


def _are_tints(one: Floats, other: Floats) -> Mask:
    """Whether each two colours, seen from their paper, differ only in strength."""
    sizes = np.linalg.norm([one, other], axis=2) + 1e-9
    apart = np.linalg.norm(one / sizes[0, :, None] - other / sizes[1, :, None], axis=1)
    return np.asarray((apart < 0.05) & (sizes.min(axis=0) > FAINTEST * sizes.max(axis=0)))


def _neighbours(small: Ints, middles: Floats, sizes: Floats) -> Ints:
    """Two rows, of those small regions that stand as close together as letters do."""
    one, other = small[KDTree(middles[small]).query_pairs(LETTER_PX, output_type="ndarray")].T
    gaps = np.abs(middles[one] - middles[other]) - (sizes[one] + sizes[other]) / 2
    return np.array([one, other])[:, (gaps < [LETTER_GAP_PX / 2, LETTER_GAP_PX]).all(axis=1)]
