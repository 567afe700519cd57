"""FAISS's flat index and NumPy, as a user would call them."""

import os
from collections.abc import Callable
from typing import Any

from evidence_lane import Case, serve

Search = Callable[[Any], Any]


def setup(case: Case) -> tuple[Search, list[Any]]:
    # Where these are set they pin OpenBLAS to a slow kernel, so they go before it loads.
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    # Idle threads must sleep, or they would take a core from the next variant's turn.
    os.environ.update(OPENBLAS_THREAD_TIMEOUT="20", GOMP_SPINCOUNT="30000")
    import numpy as np

    n, k, batch = (case.params[axis] for axis in ("n", "k", "batch"))
    random = np.random.default_rng(case.seed)
    vault = random.standard_normal((n, 32), dtype=np.float32)
    calls = -(-case.params["queries"] // batch)
    queries = list(random.standard_normal((calls, batch, 32), dtype=np.float32))
    if case.variant == "numpy":
        return lambda query: np.argpartition(vault @ query[0], n - k)[n - k :], queries

    import faiss

    if case.variant == "faiss_one_thread":
        faiss.omp_set_num_threads(1)
    index = faiss.IndexFlatIP(32)
    index.add(vault)
    return lambda query: index.search(query, k)[1], queries


serve(
    setup=setup,
    inputs=lambda fixture: fixture[1],
    measure=lambda fixture, query, recorder: fixture[0](query),
    answer=lambda fixture, indices: indices.tolist(),
)
