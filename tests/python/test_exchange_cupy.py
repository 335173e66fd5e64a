"""Sharing memory with CuPy, on a GPU."""

import contextlib

import exchange
import harness
from skipping import import_or_skip, skip_file

cupy = import_or_skip("cupy")


class CuPy(exchange.Exchange):
    peer = cupy

    def to_peer(self, values):
        return cupy.asarray(values.copy())

    def from_peer(self, tensor):
        return tensor.get()

    def address(self, tensor):
        return tensor.data.ptr

    @contextlib.contextmanager
    def side_stream(self):
        with cupy.cuda.Stream(non_blocking=True) as stream:
            yield stream.ptr

    def wait_for_peer(self):
        cupy.cuda.get_current_stream().synchronize()


if __name__ == "__main__":
    if not harness.ON_GPU:
        skip_file("CuPy's arrays are on a GPU")
    harness.main()
