"""Hypothesis strategies for paths, transforms, styles and whole drawings."""

from hypothesis import strategies as st

from tests.svg.markup.pictures import drawing


def number(low, high):
    return st.integers(low * 7, high * 7).map(lambda sevenths: round(sevenths / 7, 2))


def filled(template, *parts):
    @st.composite
    def text(draw):
        return template.format(*map(draw, parts))

    return text()


def words(text):
    return st.sampled_from(text.split("|"))


place, step, size, flag = number(8, 56), number(-14, 14), number(4, 20), st.integers(0, 1)


@st.composite
def path_data(draw):
    commands = [draw(filled("{}{} {}", words("M|m"), place, place))]
    for letter in draw(st.lists(st.sampled_from("LlHhVvCcSsQqTtAazm"), min_size=2, max_size=6)):
        coordinate = step if letter.islower() else place
        if letter in "Aa":
            arc = filled("{} {} {} {}{}{},{}", size, size, number(0, 90), flag, flag, coordinate, coordinate)
            commands.append(letter + draw(arc))
        else:
            count = {"h": 1, "v": 1, "c": 6, "s": 4, "q": 4, "z": 0}.get(letter.lower(), 2)
            commands.append(letter + " ".join(str(draw(coordinate)) for _ in range(count)).replace(" -", "-"))
    return "".join(commands)


factor = words("0.5|0.8|1.25")
transform_lists = st.lists(
    filled("translate({},{})", step, step)
    | filled("rotate({} 32 32)", number(-180, 180) | words("90|180"))
    | filled("scale({})", factor)
    | filled("scale({} {})", factor, factor)
    | filled("skew{}({})", words("X|Y"), number(-20, 20))
    | words("matrix(-1 0 0 1 64 0)|matrix(0 1 1 0 0 0)"),
    max_size=2,
).map(" ".join)

paint = words(
    "red|#28c|#11aa5580|rgb(10%,60%,90%)|rgba(200,0,90,.5)|hsl(40,90%,50%)|currentColor|none|inherit"
    "|url(#box)|url(#user)|url(#linked)|url(#missing) teal"
)
declaration = st.one_of(
    st.tuples(words("fill|fill|stroke"), paint),
    st.tuples(st.just("color"), words("orange|#05f")),
    st.tuples(st.just("stroke-width"), words("2|3px|4%|1mm|0.25em")),
    st.tuples(words("opacity|fill-opacity|stroke-opacity"), words("0.5|75%")),
    st.sampled_from(
        [
            ("fill-rule", "evenodd"),
            ("stroke-dasharray", "5,3"),
            ("stroke-linejoin", "bevel"),
            ("stroke-linecap", "square"),
            ("clip-path", "url(#window)"),
            ("clip-path", "url(#half)"),
            ("mask", "url(#veil)"),
        ]
    ),
)
declarations = st.lists(declaration, max_size=3).map(dict)
css = declarations.map(lambda found: ";".join(f"{name}:{value}" for name, value in found.items()))
attributes = filled(
    '{} style="{}" class="{}" transform="{}"',
    declarations.map(lambda found: " ".join(f'{name}="{value}"' for name, value in found.items())),
    css,
    words("|a|b|a b"),
    transform_lists,
)
leaf = st.one_of(
    filled('<path d="{}" {}/>', path_data(), attributes),
    filled(
        '<rect x="{}" y="{}%" width="{}" height="{}" rx="{}" {}/>', place, place, size, size, flag, attributes
    ),
    filled('<circle cx="{}" cy="{}" r="{}" {}/>', place, place, size, attributes),
    filled('<ellipse cx="{}" cy="{}" rx="{}" ry="{}" {}/>', place, place, size, size, attributes),
    filled('<line x1="{}" y1="{}" x2="{}" y2="{}" {}/>', place, place, place, place, attributes),
    filled('<{} points="{},{} {},{} {},{}" {}/>', words("polygon|polyline"), *[place] * 6, attributes),
    filled('<use href="#part" x="{}" {}/>', step, attributes),
    # resvg places a clip or mask on the use of a symbol otherwise than browsers do, so a group has them.
    # It also reads an inherited stroke width in percent otherwise, so it cannot judge one.
    filled('<g {}><use href="#icon" x="{}" width="30" height="40" stroke-width="2"/></g>', attributes, step),
)
content = st.recursive(
    leaf,
    lambda inner: filled("<g {}>{}</g>", attributes, st.lists(inner, max_size=3).map("".join)),
    max_leaves=4,
)

DEFINITIONS = """<defs>
<linearGradient id="box" y2="50%"><stop stop-color="gold"/><stop offset="100%" stop-color="navy"/>
</linearGradient>
<radialGradient id="user" href="#box" gradientUnits="userSpaceOnUse" r="40%" fx="20"/>
<linearGradient id="linked" href="#user" x2="60" gradientTransform="skewX(20)"/>
<clipPath id="window" transform="translate(2)"><circle cx="30" cy="32" r="22"/></clipPath>
<clipPath id="half" clipPathUnits="objectBoundingBox"><rect width="0.7" height="1"/></clipPath>
<mask id="veil"><rect x="10" y="10" width="40" height="40" fill="white"/></mask>
<path id="part" d="m20 20h20l-8 18z" transform="rotate(5)"/>
<symbol id="icon" viewBox="0 0 10 10"><circle cx="6" cy="6" r="5"/></symbol>
</defs>"""
whole = filled("<style>.a{{{}}} g>.b{{{}}}</style>{}", css, css, content).map(
    lambda body: drawing(DEFINITIONS + body)
)
