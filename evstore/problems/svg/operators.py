"""The operators, in the order that a run records them: what each works on, and from which stage."""

EDGE, AREA, SEGMENT, SHAPE, PIXEL, NOTHING = range(6)
"""The kernel picks one of these for a draw. All but a SHAPE are picked by where the error is."""

PLACING, RESHAPING, GROWING = range(3)
"""A drawing that is still improving fast only has its numbers changed. Anything added to it would patch
errors that are about to go, and anything removed may only have been out of place."""

OPERATORS = {
    "colour": (AREA, PLACING),
    "outline": (EDGE, RESHAPING),
    "move": (EDGE, PLACING),
    "node": (SEGMENT, PLACING),
    "size": (EDGE, PLACING),
    "reorder": (SHAPE, PLACING),
    "remove": (SHAPE, RESHAPING),
    "take": (EDGE, RESHAPING),
    "fit_colour": (AREA, PLACING),
    "opacity": (AREA, PLACING),
    "gradient": (AREA, PLACING),
    "repeat": (NOTHING, PLACING),
    "seek": (EDGE, PLACING),
    "snap": (EDGE, PLACING),
    "convert": (EDGE, RESHAPING),
    "split": (SEGMENT, RESHAPING),
    "simplify": (SEGMENT, RESHAPING),
    "restack": (AREA, PLACING),
    "add": (PIXEL, GROWING),
}
