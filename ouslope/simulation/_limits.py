"""Limits on the size of a request, far above any that would end in good time."""

MAX_NUMBERS = 10**9  # in a result: 8 GB
_MAX_JUMPS = 2 * 10**8  # in a call: they take minutes


def check_size(size: float, limit: int, what: str, remedy: str) -> None:
    """Refuse a request for more than ``limit`` of ``what``."""
    if size > limit:
        raise ValueError(
            f"That takes too many {what}: the limit is {limit:,}. {remedy}"
        )


def check_n_jumps(n_jumps: float, brownian: str, *, limit: int = _MAX_JUMPS) -> None:
    """Refuse too many jumps; ``brownian`` is the parameter that can stand in."""
    check_size(
        n_jumps,
        limit,
        "jumps at once",
        "Check that their rate is per unit of model time, or simulate less. So many "
        f"add up to Brownian noise, which {brownian} can give instead.",
    )
