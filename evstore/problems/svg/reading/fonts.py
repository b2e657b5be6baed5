"""Which installed font a family's name stands for."""

import ctypes
from ctypes.util import find_library
from functools import cache, lru_cache


@lru_cache(maxsize=64)
def installed_family(family: str) -> str:
    """What fontconfig, and so cairo, draws it in. Where cairo has no fontconfig, the name itself."""
    if (library := _fontconfig()) is None:
        return family
    wanted, found = ctypes.c_void_p(library.FcPatternCreate()), ctypes.c_char_p()
    library.FcPatternAddString(wanted, b"family", family.encode())
    library.FcConfigSubstitute(None, wanted, 0)
    library.FcDefaultSubstitute(wanted)
    if match := library.FcFontMatch(None, wanted, ctypes.byref(ctypes.c_int())):
        library.FcPatternGetString(ctypes.c_void_p(match), b"family", 0, ctypes.byref(found))
    return found.value.decode() if found.value else family


@cache
def _fontconfig() -> ctypes.CDLL | None:
    if (name := find_library("fontconfig")) is None:
        return None
    library = ctypes.CDLL(name)
    library.FcPatternCreate.restype = library.FcFontMatch.restype = ctypes.c_void_p
    return library
