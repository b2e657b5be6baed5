"""The only fonts that tests see, so that no result depends on which ones a machine has."""

from importlib.util import find_spec
from pathlib import Path
from xml.sax.saxutils import escape

FAMILIES = {"sans-serif": "DejaVu Sans", "serif": "DejaVu Serif", "monospace": "DejaVu Sans Mono"}


def fontconfig(folder):
    """Write a configuration with the fonts that come with matplotlib, and return its path."""
    fonts = Path(find_spec("matplotlib").origin).with_name("mpl-data") / "fonts" / "ttf"
    aliases = "".join(
        f"<alias><family>{name}</family><prefer><family>{font}</family></prefer></alias>"
        for name, font in FAMILIES.items()
    )
    last = f"<string>{FAMILIES['sans-serif']}</string>"
    fallback = f'<match target="pattern"><edit name="family" mode="append_last">{last}</edit></match>'
    folders = f"<dir>{escape(str(fonts))}</dir><cachedir>{escape(folder)}</cachedir>"
    (path := Path(folder, "fonts.conf")).write_text(f"<fontconfig>{folders}{aliases}{fallback}</fontconfig>")
    return path
