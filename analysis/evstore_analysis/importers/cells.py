"""The cells of a table as numbers, flags, ids and text. What could be read in two ways is refused."""

import polars as pl

from evstore.errors import BadInput

_MISSING = r"(?i)^(|-|—|\?|na|n/a|<na>|nan|nat|null|none|nil|#(n/a|div/0|name|null|num|ref|value)[!?]?)$"
_NUMBER_LIKE = r"^[-+−(]?[\d.,][\d\s.,']*([eE][-+]?\d+)?\s?[-%)]?$"  # noqa: RUF001
_DATE_OR_VERSION = r"^\d+\.\d\d?\.\d+"
_DECIMAL_COMMA = r"^[-+]?\d+,\d+([eE][-+]?\d+)?$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}


def text(cells: pl.Series) -> pl.Series:
    """As it is, and nested values as JSON."""
    if cells.dtype.is_nested():
        wrapped = cells.alias("_").to_frame().to_struct().struct.json_encode().alias(cells.name)
        return wrapped.str.strip_prefix('{"_":').str.strip_suffix("}").replace("null", None)
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("polars")
    return cells.cast(pl.String, strict=False).replace("", None)


def words(cells: pl.Series) -> pl.Series:
    """Text that is compared, so that spaces around it and the form of its letters must not count."""
    return text(cells).str.strip_chars().str.normalize("NFKC").replace("", None)


def ids(cells: pl.Series) -> pl.Series:
    """pandas writes whole numbers as `7.0` in a column that has gaps."""
    if cells.dtype.is_integer():
        return cells.cast(pl.String)
    given = text(cells).str.strip_chars()
    if (
        (whole := given.cast(pl.Int64, strict=False).cast(pl.String))
        .eq_missing(given.replace("", None))
        .all()
    ):
        return whole
    return _present(words(given)).str.replace(r"^(-?\d+)\.0+$", "${1}")


def flags(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Boolean:
        return cells
    given = _present(text(cells).str.strip_chars())
    values = given.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
    _check(given, values.is_null(), "is neither true nor false")
    return values


def alone(cells: pl.Series) -> pl.Series:
    """The value in `[0.5]` or `(0.5,)`, as DEAP gives a fitness."""
    if cells.dtype.is_numeric():
        return cells
    given = text(cells)
    is_wrapped = given.str.starts_with("[").any() or given.str.starts_with("(").any()
    return given.str.replace(r"^(?:\[([^,]*)\]|\(([^,]*),\))$", "${1}${2}") if is_wrapped else given


def is_numeric(cells: pl.Series) -> bool:
    """Whether most of a column's values look like numbers, so that the others are faults."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    given = cells.filter(cells != "")
    sample = _present(given.gather_every(len(given) // 1000 + 1).str.strip_chars(' "\u00a0')).drop_nulls()
    looks = sample.str.contains(_NUMBER_LIKE) | sample.cast(pl.Float64, strict=False).is_not_null()
    looks &= ~sample.str.contains(_DATE_OR_VERSION)
    return len(sample) > 0 and 2 * int(looks.sum()) >= len(sample)


def has_decimal_commas(cells: pl.Series) -> bool:
    """Whether some value can only be read with a decimal comma."""
    if cells.dtype != pl.String or not cells.str.contains(",", literal=True).any():
        return False
    given = cells.str.strip_chars()
    return bool((given.str.contains(_DECIMAL_COMMA) & ~given.str.contains(_THOUSANDS)).any())


def numbers(cells: pl.Series, decimal_commas: bool = False) -> pl.Series:
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64)
    given = text(cells)
    values = given.cast(pl.Float64, strict=False)
    if values.null_count() == given.null_count() and not decimal_commas:
        return values
    given = _present(given.str.normalize("NFKC").str.strip_chars(' "\t'))
    if decimal_commas:
        _check(given, given.str.contains(".", literal=True), "has a point, where others have a decimal comma")
    plain = given.str.replace("−", "-")  # noqa: RUF001
    values = (plain.str.replace(",", ".") if decimal_commas else plain).cast(pl.Float64, strict=False)
    _check(given, values.is_null(), "is not a plain number such as 1234.5")
    return values


def are_numbers(cells: pl.Series) -> bool:
    """Whether every value reads as a number, with a decimal point or a decimal comma."""
    try:
        numbers(cells, has_decimal_commas(cells))
    except BadInput:
        return False
    return True


def counts(cells: pl.Series) -> pl.Series:
    values = numbers(cells).fill_nan(None)
    _check(values, (values != values.round()) | ~values.is_between(0, 2**31 - 2), "is no whole number from 0")
    return values.cast(pl.Int32)


def _present(cells: pl.Series) -> pl.Series:
    return cells.set(cells.str.contains(_MISSING).fill_null(False), None)


def _check(given: pl.Series, faulty: pl.Series, fault: str) -> None:
    for row in (faulty & given.is_not_null()).arg_true().head(1):
        raise BadInput(
            f"In column {given.name!r}, {str(given[row])[:40]!r} in data row {row + 1} {fault}."
            f" Mend it, or pass --column ignore={given.name!r}."
        )
