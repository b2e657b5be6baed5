"""Each tile lists the paints that reach it, top first, so a draw costs the same among any number of shapes.

Paint 2n is the fill of the shape in slot n, and 2n + 1 its stroke.
"""

from evstore.problems.svg.kernel import pixels as px
from evstore.problems.svg.kernel.jit import compiled, inlined
from evstore.problems.svg.kernel.pixels import Pixels
from evstore.problems.svg.kernel.scene import BLOCK_ROOM, ENTRY_ROOM, FULL, SMALL_TILES, Record, Scene


@compiled
def winding(s: Scene, entry: Record) -> Pixels:
    return px.load(s.blocks[entry.block]) if entry.block else px.spread(entry.level)


@compiled
def hides(s: Scene, entry: Record) -> bool:
    paint = s.paints[entry.paint]
    solid = entry.level & (2 * FULL - 1) == FULL if paint.even_odd else abs(entry.level) >= FULL
    return bool(entry.block == 0 and paint.opaque != 0 and solid)


@inlined
def seek(s: Scene, tile: int, paint: int) -> tuple[int, int, bool]:
    """The entry above a paint's place in a tile, its own entry (0 for none), and whether it may show."""
    depth, above, index, shows = s.paints[paint].depth, 0, s.top[tile] + 0, True
    while index and s.paints[s.entries[index].paint].depth > depth:
        shows = shows and not hides(s, s.entries[index])
        above, index = index, s.entries[index].below + 0
    return above, index if index and s.entries[index].paint == paint else 0, shows


@compiled
def link(s: Scene, tile: int, above: int, index: int) -> None:
    if above:
        s.entries[index].below, s.entries[above].below = s.entries[above].below, index
    else:
        s.entries[index].below, s.top[tile] = s.top[tile], index


@compiled
def unlink(s: Scene, tile: int, above: int, index: int) -> None:
    if above:
        s.entries[above].below = s.entries[index].below
    else:
        s.top[tile] = s.entries[index].below


@compiled
def soil(s: Scene, tile: int) -> None:
    """List a tile to be measured again."""
    if s.marks[tile] != s.mark:
        s.marks[tile] = s.mark
        s.dirty[s.dirty_count] = tile
        s.dirty_count += 1


@compiled
def set_winding(s: Scene, tile: int, paint: int, above: int, index: int, value: Pixels) -> None:
    level = int(px.first_pixel(value))
    varied = px.nonzero(value - level)
    if not index:
        if not varied and level == 0:
            return
        if s.free_entry:
            index, s.free_entry = s.free_entry, s.entries[s.free_entry].below
        elif s.entry_count < ENTRY_ROOM:
            index, s.entry_count = s.entry_count, s.entry_count + 1
        else:
            s.overflowed = 1
            return
        s.entries[index].paint, s.entries[index].block = paint, 0
        s.slots[paint >> 1].tiles += 1
        link(s, tile, above, index)
    entry = s.entries[index]
    entry.level = level
    if varied:
        if not entry.block:
            if s.free_blocks:
                s.free_blocks -= 1
                entry.block = s.spare_blocks[s.free_blocks]
            elif s.block_count < BLOCK_ROOM:
                entry.block, s.block_count = s.block_count, s.block_count + 1
            else:
                s.overflowed = 1
        px.store(s.blocks[entry.block], value)
        return
    if entry.block:
        s.spare_blocks[s.free_blocks], entry.block = entry.block, 0
        s.free_blocks += 1
    if level == 0:
        unlink(s, tile, above, index)
        entry.below, s.free_entry = s.free_entry, index
        s.slots[paint >> 1].tiles -= 1


@compiled
def _buries(s: Scene, index: int) -> bool:
    """Whether an entry hides part of a small shape, far smaller than its own."""
    entry = s.entries[index]
    small, below = (
        min(SMALL_TILES, s.slots[entry.paint >> 1].tiles // 8),
        entry.below if hides(s, entry) else 0,
    )
    while below and s.slots[s.entries[below].paint >> 1].tiles >= small:
        below = 0 if hides(s, s.entries[below]) else s.entries[below].below
    return bool(below != 0)


@compiled
def sweep(s: Scene, paint: int) -> None:
    """Add the cells to a paint's winding, and clear them. What was there is kept for `restore`."""
    held = s.slots[paint >> 1]
    for row in range(s.first_row, s.last_row + 1):
        carry, carries = px.spread(0), False
        for column in range(s.spans[row, 0], s.columns):
            tile, change = row * s.columns + column, carry
            if s.crossed[tile]:
                change = carry + px.running_sum(px.load(s.cells[tile]))
                carry = px.last_column(change)
                carries, s.crossed[tile] = px.nonzero(carry), 0
                px.store(s.cells[tile], 0)
                if not px.nonzero(change):
                    continue
            elif not carries:
                if column > s.spans[row, 1]:
                    break
                continue
            above, index, shows = seek(s, tile, paint)
            old = winding(s, s.entries[index])
            s.undo[s.undo_count, 0], s.undo[s.undo_count, 1] = tile, paint
            px.store(s.undo_blocks[s.undo_count], old)
            s.undo_count += 1
            set_winding(s, tile, paint, above, index, old + change)
            held.left, held.right = min(held.left, column), max(held.right, column)
            held.top, held.bottom = min(held.top, row), max(held.bottom, row)
            if shows:
                soil(s, tile)
                now = s.entries[above].below + 0 if above else s.top[tile] + 0
                s.buries |= s.entries[now].paint == paint and _buries(s, now)
        s.spans[row, 0], s.spans[row, 1] = s.columns, 0
    s.first_row, s.last_row = s.rows, -1


@compiled
def restore(s: Scene) -> None:
    for n in range(s.undo_count):
        tile, paint = s.undo[n, 0] + 0, s.undo[n, 1] + 0
        above, index, _ = seek(s, tile, paint)
        set_winding(s, tile, paint, above, index, px.load(s.undo_blocks[n]))


@compiled
def find_tiles(s: Scene, paint: int) -> int:
    """List in `s.found` the tiles where a paint may show."""
    held, count = s.slots[paint >> 1], 0
    for row in range(held.top, held.bottom + 1):
        for tile in range(row * s.columns + held.left, row * s.columns + held.right + 1):
            _, index, shows = seek(s, tile, paint)
            if index and shows:
                s.found[count] = tile
                count += 1
    return count


@compiled
def restack(s: Scene, paint: int, depth: int) -> None:
    """Give a paint another depth. Only tiles where it passes another paint need measuring."""
    held, old = s.slots[paint >> 1], s.paints[paint].depth
    for row in range(held.top, held.bottom + 1):
        for tile in range(row * s.columns + held.left, row * s.columns + held.right + 1):
            above, index, showed = seek(s, tile, paint)
            if index:
                unlink(s, tile, above, index)
                s.paints[paint].depth = depth
                now_above, _, shows = seek(s, tile, paint)
                s.paints[paint].depth = old
                link(s, tile, now_above, index)
                if now_above != above and (showed or shows):
                    soil(s, tile)
    s.paints[paint].depth = depth
