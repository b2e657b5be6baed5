"""The operators, in the order that a run records them: what each works on, and from which stage."""

EDGE, AREA, SEGMENT, SHAPE, PIXEL, NOTHING = range(6)
"""The kernel picks one of these for a draw. All but a SHAPE are picked by where the error is."""

PLACING, RESHAPING, GROWING = range(3)
"""A drawing that is still improving fast only has its numbers changed. Anything added to it would patch
errors that are about to go, and anything removed may only have been out of place."""

AS_IS, TUNED = range(2)
"""Whether a draft that loses narrowly has its numbers tuned before it is judged."""

OPERATORS = {
    "colour": (AREA, PLACING, AS_IS),
    "outline": (EDGE, RESHAPING, AS_IS),
    "move": (EDGE, PLACING, AS_IS),
    "node": (SEGMENT, PLACING, AS_IS),
    "size": (EDGE, PLACING, AS_IS),
    "reorder": (SHAPE, PLACING, AS_IS),
    "remove": (SHAPE, GROWING, AS_IS),
    "take": (EDGE, RESHAPING, TUNED),
    "fit_colour": (AREA, PLACING, AS_IS),
    "opacity": (AREA, PLACING, AS_IS),
    "gradient": (AREA, PLACING, AS_IS),
    "repeat": (NOTHING, PLACING, AS_IS),
    "seek": (EDGE, PLACING, AS_IS),
    "snap": (EDGE, PLACING, AS_IS),
    "convert": (EDGE, RESHAPING, TUNED),
    "split": (SEGMENT, RESHAPING, TUNED),
    "simplify": (SEGMENT, RESHAPING, TUNED),
    "restack": (AREA, PLACING, AS_IS),
    "add": (PIXEL, GROWING, TUNED),
    "restore": (SHAPE, RESHAPING, TUNED),
}
