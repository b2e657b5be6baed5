"""The operators' names, in the order that a run records them."""

OPERATORS = (
    *("colour", "outline", "move", "node", "size", "reorder", "remove", "take"),
    *(
        "fit_colour",
        "opacity",
        "gradient",
        "repeat",
        "seek",
        "convert",
        "split",
        "simplify",
        "restack",
        "add",
    ),
)
