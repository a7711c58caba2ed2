"""The recorded answers that were wrong, and what is expected in their place."""

import numpy as np
import pytest


@pytest.fixture(scope="module", autouse=True)
def euler_responses(request):
    """Release 0.1 spread a shock by exact steps, where its predictions took Euler's."""
    if request.path.name != "test_stored.py":
        return
    folder = request.module.HERE / "format_0"
    answers = request.module.arrays(folder / "answers.npz")
    lengths = np.diff(request.module.arrays(folder / "tables.npz")["times"][:400])
    for name, step in ("jumpy", 0.2), ("uneven", lengths @ lengths / lengths.sum()):
        drift = answers[f"euler-{name}/drift_"]
        answers[f"euler-{name}/impulse_response"] = np.array(
            [
                np.linalg.matrix_power(np.eye(3) - step * drift, int(n_steps))
                @ (np.eye(3) - rest * drift)
                for n_steps, rest in (divmod(0.2, step), divmod(1, step))
            ]
        )
