"""Sharing memory with PyTorch, on either device."""

import contextlib

import exchange
import harness
from dlpack import Export, import_from
from dtypes import BF16
from exchange import GRID
from harness import ON_GPU, assert_same
from skipping import import_or_skip, skip_file

torch = import_or_skip("torch")


class PyTorch(exchange.Exchange):
    peer = torch
    views = exchange.VIEWS  # it has no negative strides

    def to_peer(self, values):
        return torch.from_numpy(values.copy()).to("cuda" if ON_GPU else "cpu")

    def from_peer(self, tensor):
        return tensor.cpu().numpy().copy()

    def address(self, tensor):
        return tensor.data_ptr()

    @contextlib.contextmanager
    def side_stream(self):
        stream = torch.cuda.Stream()
        with torch.cuda.stream(stream):
            yield stream.cuda_stream

    def wait_for_peer(self):
        if ON_GPU:
            torch.cuda.current_stream().synchronize()

    def test_bf16_goes_both_ways(self):
        x, _ = import_from(self.to_peer(GRID).to(torch.bfloat16))
        assert_same(x, GRID, BF16)
        returned = torch.from_dlpack(Export(x))
        self.assertEqual(returned.dtype, torch.bfloat16)
        self.assertEqual(returned.cpu().tolist(), GRID.tolist())


if __name__ == "__main__":
    if ON_GPU and not torch.cuda.is_available():
        skip_file("PyTorch finds no GPU")
    harness.main()
