"""Files of arrays: .npy, .npz, safetensors, CSV, IDX, PNG and JPEG. A name's ending tells which."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict, Unpack

from . import _c as c
from ._creation import asarray
from ._devices import made_on
from ._dtypes import code_of
from ._errors import choose

if TYPE_CHECKING:
    from ._array import Array
    from ._types import ArrayLike, DeviceLike, DTypeLike

__all__ = ["load", "load_metadata", "load_named", "save", "save_named"]

Path: TypeAlias = str | bytes | os.PathLike[str]
Format: TypeAlias = Literal["npy", "npz", "safetensors", "csv", "idx", "png", "jpeg"]

FORMATS = {
    None: 0,
    "npy": c.JW_FORMAT_NPY,
    "npz": c.JW_FORMAT_NPZ,
    "safetensors": c.JW_FORMAT_SAFETENSORS,
    "csv": c.JW_FORMAT_CSV,
    "idx": c.JW_FORMAT_IDX,
    "png": c.JW_FORMAT_PNG,
    "jpeg": c.JW_FORMAT_JPEG,
}
LINES = {None: 0, "skip": c.JW_LINES_SKIP, "keep": c.JW_LINES_KEEP}


class LoadOptions(TypedDict, total=False):
    """The fields of jw_load_options, in its order."""

    format: Format
    dtype: DTypeLike
    delimiter: str
    decimal_mark: str
    header_line: int
    missing_is_nan: bool
    data_line: int
    hash_lines: Literal["skip", "keep"]
    empty_lines: Literal["skip", "keep"]
    float_dtype: DTypeLike


def character(given: str | None) -> int:
    return 0 if given is None else ord(given)


def as_fields(options: LoadOptions) -> list[int]:
    if unknown := options.keys() - LoadOptions.__annotations__.keys():
        raise TypeError(f"there is no option {min(unknown)!r}")
    dtype, float_dtype = options.get("dtype"), options.get("float_dtype")
    return [
        choose("format", options.get("format"), FORMATS),
        0 if dtype is None else code_of(dtype),
        character(options.get("delimiter")),
        character(options.get("decimal_mark")),
        options.get("header_line", 0),
        options.get("missing_is_nan", False),
        options.get("data_line", 0),
        choose("hash_lines", options.get("hash_lines"), LINES),
        choose("empty_lines", options.get("empty_lines"), LINES),
        0 if float_dtype is None else code_of(float_dtype),
    ]


def load(
    path: Path,
    /,
    *,
    columns: Sequence[int] = (),
    device: DeviceLike = None,
    **options: Unpack[LoadOptions],
) -> Array:
    """A file's only array. A CSV file is one matrix, of all its columns or of these."""
    return made_on(device, c.jw_load, os.fsencode(path), as_fields(options), columns)


def load_named(
    path: Path,
    /,
    names: Sequence[str] | None = None,
    *,
    device: DeviceLike = None,
    **options: Unpack[LoadOptions],
) -> dict[str, Array]:
    """The members of an .npz or safetensors file, or the columns of a CSV file: all, or these."""
    if isinstance(names, str):
        raise TypeError(f"names is a list, as in [{names!r}]")
    file, fields = os.fsencode(path), as_fields(options)
    wanted = c.jw_names_in(file, fields) if names is None else [os.fsencode(n) for n in names]
    arrays = made_on(device, c.jw_load_named, file, wanted, fields)
    return dict(zip(map(os.fsdecode, wanted), arrays, strict=True))


def load_metadata(path: Path, /) -> dict[str, str]:
    """The metadata of a safetensors file, or of an index of shards."""
    texts = [os.fsdecode(text) for text in c.jw_metadata_in(os.fsencode(path))]
    return dict(zip(texts[::2], texts[1::2], strict=True))


def save(
    path: Path,
    x: ArrayLike,
    /,
    *,
    format: Format | None = None,
    compression: int = 0,
    delimiter: str | None = None,
    decimal_mark: str | None = None,
    quality: int = 0,
) -> None:
    """Saves one array. Whatever goes wrong, the path holds the old file or the whole new one."""
    form, marks = choose("format", format, FORMATS), (character(delimiter), character(decimal_mark))
    c.jw_save(os.fsencode(path), asarray(x), form, compression, *marks, quality)


def save_named(
    path: Path,
    arrays: Mapping[str, ArrayLike],
    /,
    *,
    format: Format | None = None,
    compression: int = 0,
    delimiter: str | None = None,
    decimal_mark: str | None = None,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Saves arrays by name, as `save` does one. Only safetensors has metadata."""
    form, marks = choose("format", format, FORMATS), (character(delimiter), character(decimal_mark))
    names, values = [os.fsencode(name) for name in arrays], [asarray(x) for x in arrays.values()]
    texts = [os.fsencode(text) for pair in (metadata or {}).items() for text in pair]
    c.jw_save_named(os.fsencode(path), names, values, form, compression, *marks, texts)
