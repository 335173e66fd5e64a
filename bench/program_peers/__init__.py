"""The whole programs of ../programs, in the libraries that Jitweld is compared with.

`python3 -m program_peers --help`, in the folder above, shows how to run one by hand.
"""

from __future__ import annotations

from peer_libraries import FROM_PYTHON

# Each program, with the peer that was the fastest when all of them last ran.
SCIENCE = {
    "jacobi_2d": "torch-compile",
    "hdiff": "torch-compile",
    "cavity_flow": "torch-compile-graph",
    "cavity_small": "torch-compile-graph",
    "nbody": "jax",
    "floyd_warshall": "torch-compile",
    "go_fast": "torch-graph",
    "azimint_hist": "torch-compile",
    "cg": "torch-compile",
    "lbm": "torch-compile",
    "spmv": "jax",
    "mandelbrot": "torch-compile-graph",
    "thomas": "torch-compile",
}
SIGNALS = {
    "fft2": "torch",
    "split_step": "jax",
    "spmv_csr": "torch",
    "filter5": "jax",
    "median3": "jax",
}
SOLVERS = {"solve": "torch", "cholesky": "torch", "solve_small": "torch"}
MODELS = {
    "gpt2_decode": "torch-compile-graph",
    "gpt2_prefill": "torch-compile-graph",
    "gpt2_train": "torch-compile-graph",
    "baby_train": "torch-compile-graph",
    "minilm": "torch-compile-graph",
    "resnet18": "torch-compile-graph",
    "lstm_train": "torch-compile-graph",
    "attention": "torch-compile-graph",
}
BY_MODULE = {"science": SCIENCE, "signals": SIGNALS, "solvers": SOLVERS, "models": MODELS}
BEST_KNOWN = {name: peer for family in BY_MODULE.values() for name, peer in family.items()}

# Eager PyTorch with its default settings, which has the quickest first step of a model.
UNTUNED = "torch-untuned"

# Programs that only Jitweld has a second way to write, and whose peers run the first.
REWRITTEN = {"mandelbrot_loop": "mandelbrot", "thomas_loop": "thomas"}
PROGRAMS = [*SCIENCE, *REWRITTEN, *SIGNALS, *SOLVERS, *MODELS]

READY = "ready to be timed"  # what a peer prints before it waits for its turn


def is_written_for(program: str, peer: str) -> bool:
    if peer == FROM_PYTHON:
        return program in SCIENCE
    return program not in MODELS or peer.startswith("torch")
