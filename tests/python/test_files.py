"""Round trips with NumPy and the safetensors package. JITWELD_LIBRARY names libjitweld.so."""

from __future__ import annotations

import ctypes as c
import os
import tempfile
import unittest
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import safetensors
import safetensors.numpy

from harness import UNDER_RACECHECK

Array = Any
Handle = c.c_uint64  # a struct of one such field is passed alike

# In the order of jw_dtype.
NAMES = "? bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"
CODES = {name: code for code, name in enumerate(NAMES.split())}
DTYPES = [name for name in CODES if name not in ("?", "bfloat16")]
SHAPES = [(), (0, 3), (5,), (3, 4), (2, 3, 4), (2, 1, 2, 1, 2, 1, 2, 3)]


class Shape(c.Structure):
    _fields_ = (("rank", c.c_int64), ("dim", c.c_int64 * 8))


class Options(c.Structure):
    """The start of both option structs, up to a load's dtype or a save's compression."""

    _fields_ = (("size", c.c_size_t), ("format", c.c_int), ("setting", c.c_int))


def options(setting: int) -> Any:
    return c.byref(Options(c.sizeof(Options), 0, setting))


library = c.CDLL(os.environ["JITWELD_LIBRARY"])
library.jw_on_error(None, None)


def call(name: str, result_type: Any, *arguments: Any) -> Any:
    function = getattr(library, name)
    function.restype = result_type
    result = function(*arguments)
    library.jw_error_message.restype = c.c_char_p
    message = library.jw_error_message().decode()
    library.jw_error_clear()
    if message:
        raise ValueError(message)
    return result


def upload(x: Array) -> Handle:
    shape, data = Shape(x.ndim, x.shape), x.tobytes()
    code = CODES[x.dtype.name]
    return Handle(call("jw_from_host", Handle, code, shape, data, c.c_size_t(len(data))))


def download(handle: int) -> Array:
    x = Handle(handle)
    shape, code = call("jw_shape_of", Shape, x), call("jw_dtype_of", c.c_int, x)
    out = np.empty(shape.dim[: shape.rank], NAMES.split()[code])
    call("jw_to_host", c.c_int, x, code, c.c_void_p(out.ctypes.data), c.c_size_t(out.nbytes))
    return out


def load(path: Path, dtype: str = "?") -> Array:
    return download(call("jw_load_with", Handle, bytes(path), options(CODES[dtype])))


def save(path: Path, x: Array) -> None:
    call("jw_save", c.c_int, bytes(path), upload(x))


def load_all(path: Path) -> dict[str, Array]:
    listed = call("jw_names_in", c.POINTER(c.c_char_p), bytes(path), None)
    names: list[str] = []
    while (name := listed[len(names)]) is not None:
        names.append(name.decode())
    handles = (Handle * len(names))()
    call("jw_load_named", c.c_int, bytes(path), c.c_size_t(len(names)), listed, handles, None)
    c.CDLL(None).free(listed)
    return dict(zip(names, map(download, handles), strict=True))


def save_all(path: Path, arrays: dict[str, Array], compression: int = 0) -> None:
    n = len(arrays)
    names = (c.c_char_p * n)(*(name.encode() for name in arrays))
    handles = (Handle * n)(*map(upload, arrays.values()))
    call("jw_save_named", c.c_int, bytes(path), c.c_size_t(n), names, handles, options(compression))


def sample(dtype: str, shape: tuple[int, ...]) -> Array:
    """Random bits, so that floats cover their whole range."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    bits = np.random.default_rng(size).integers(0, 2 if dtype == "bool" else 256, size, np.uint8)
    x = bits.view(dtype).reshape(shape)
    x[x != x] = 0  # a NaN's payload need not survive
    return x


def samples() -> Iterator[tuple[str, Array]]:
    for dtype in DTYPES:
        for shape in SHAPES:
            yield f'layer/{dtype} "{shape}" \u00e9', sample(dtype, shape)


class FileTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(call, "jw_end", None, Handle(call("jw_begin", Handle)))
        self.folder = Path(folder.name)

    def assert_same(self, got: Array, want: Array) -> None:
        np.testing.assert_array_equal(got, want, strict=True)
        self.assertEqual(got.tobytes(), want.tobytes())

    def assert_all_same(self, got: dict[str, Array], want: dict[str, Array]) -> None:
        self.assertEqual(got.keys(), want.keys())
        for name in want:
            self.assert_same(got[name], want[name])


class Npy(FileTest):
    def test_every_version_and_order_loads(self) -> None:
        path = self.folder / "x.npy"
        for name, x in samples():
            for version, byte_order, order in ((1, "<", "C"), (2, ">", "C"), (3, ">", "F")):
                with self.subTest(name, version=version):
                    stored = x.astype(x.dtype.newbyteorder(byte_order), order=order)
                    with path.open("wb") as file:
                        np.lib.format.write_array(file, stored, (version, 0))
                    self.assert_same(load(path), x)

    def test_numpy_loads_ours(self) -> None:
        for name, x in samples():
            with self.subTest(name):
                save(self.folder / "x.npy", x)
                self.assert_same(np.load(self.folder / "x.npy"), x)

    def test_foreign_elements_are_refused(self) -> None:
        for dtype, cause in (("O", "objects"), ("c16", "complex"), ("i4,f4", "records")):
            np.save(self.folder / "x.npy", np.zeros(2, dtype))
            self.assertRaisesRegex(
                ValueError, f"x.npy holds .*{cause}", load, self.folder / "x.npy"
            )


class Npz(FileTest):
    def test_numpys_load(self) -> None:
        arrays = dict(samples()) | {"large": sample("int16", (1000, 1001)).T}
        for write in (np.savez, np.savez_compressed):
            write(self.folder / "x.npz", **arrays)
            self.assert_all_same(load_all(self.folder / "x.npz"), arrays)

    def test_numpy_loads_ours(self) -> None:
        arrays = dict(samples()) | {"large": sample("int16", (1000, 1001))}
        for compression, method in ((0, zipfile.ZIP_STORED), (1, zipfile.ZIP_DEFLATED)):
            save_all(self.folder / "x.npz", arrays, compression)
            with np.load(self.folder / "x.npz") as archive:
                self.assertEqual(archive.zip.getinfo("large.npy").compress_type, method)
                self.assert_all_same(dict(archive), arrays)

    def test_zip64_sizes_load(self) -> None:
        arrays = {"a": sample("float32", (100,)), "b": sample("uint8", (7,))}
        with mock.patch("zipfile.ZIP64_LIMIT", 10):
            np.savez_compressed(self.folder / "x.npz", **arrays)
        self.assertIn(b"PK\x06\x06", (self.folder / "x.npz").read_bytes())
        self.assert_all_same(load_all(self.folder / "x.npz"), arrays)

    @unittest.skipIf(UNDER_RACECHECK, "it launches no kernel, and its transfers take minutes")
    def test_more_members_than_plain_zip_counts(self) -> None:
        arrays = {str(i): np.array(i) for i in range(2**16 + 1)}
        save_all(self.folder / "x.npz", arrays)
        self.assertEqual(load_all(self.folder / "x.npz"), arrays)
        with np.load(self.folder / "x.npz") as archive:
            self.assertEqual((len(archive), archive["65536"]), (len(arrays), 65536))


class Safetensors(FileTest):
    def test_the_packages_load(self) -> None:
        arrays, path = dict(samples()), self.folder / "x.safetensors"
        safetensors.numpy.save_file(arrays, path, metadata={"format": "np"})
        self.assert_all_same(load_all(path), arrays)

    def test_the_package_loads_ours(self) -> None:
        arrays, path = dict(samples()), self.folder / "x.safetensors"
        save_all(path, arrays)
        self.assert_all_same(safetensors.numpy.load_file(path), arrays)

    def test_the_package_loads_our_bf16(self) -> None:
        path = self.folder / "x.safetensors"
        x = call("jw_cast", Handle, upload(np.array([1.0, -2.0])), CODES["bfloat16"])
        call("jw_save", c.c_int, bytes(path), Handle(x))
        [(_, found)] = safetensors.deserialize(path.read_bytes())
        self.assertEqual((found["dtype"], bytes(found["data"])), ("BF16", b"\x80\x3f\x00\xc0"))


class Csv(FileTest):
    def test_ours_reads_back_exactly_in_both(self) -> None:
        path = self.folder / "x.csv"
        for dtype in DTYPES:
            with self.subTest(dtype):
                x = sample(dtype, (2000, 7))
                save(path, x)
                self.assert_same(np.loadtxt(path, dtype, delimiter=","), x)
                self.assert_same(load(path, dtype), x)

    def test_numbers_round_as_in_numpy(self) -> None:
        path, random = self.folder / "x.txt", np.random.default_rng(1)
        x = random.standard_normal((2000, 7)) * 10.0 ** random.integers(-30, 30, (2000, 7))
        for style in ("%.18e", "%.16g", "%.15g", "%.3e", "%.6f", "%.40f"):
            for delimiter in ", \t":
                with self.subTest(style, delimiter=delimiter):
                    np.savetxt(path, x, style, delimiter, header="7 columns")
                    for dtype in ("float64", "float32"):
                        want = np.loadtxt(path, dtype, delimiter=delimiter)
                        self.assert_same(load(path, dtype), want)

    def test_named_columns_open_in_numpy(self) -> None:
        columns = {"step": np.arange(3), "loss": np.array([0.5, 0.25, 0.1])}
        save_all(self.folder / "x.tsv", columns)
        table = np.genfromtxt(self.folder / "x.tsv", None, delimiter="\t", names=True)
        self.assert_all_same({name: table[name] for name in table.dtype.names}, columns)


if __name__ == "__main__":
    unittest.main()
