"""The rows of `bench.data`, made on the card."""

import torch


def clusters(n: int, d: int, k: int, dtype: torch.dtype, apart: bool = False) -> torch.Tensor:
    """Unless `apart`, two centres are about 4 deviations apart, so that many rows are shared."""
    torch.manual_seed(0)
    centers = torch.randn(k, d) * (5 if apart else 4 / (2 * d) ** 0.5)
    shapes = torch.eye(d) + torch.randn(k, d, d) * (0.5 / d)
    X = torch.randn(k, -(-n // k), d) @ shapes + centers[:, None]
    return X.reshape(-1, d)[torch.randperm(n)].to(dtype)


def answers(n: int, d: int, k: int, dtype: torch.dtype) -> torch.Tensor:
    """Binary rows from k classes that overlap whatever the width."""
    torch.manual_seed(0)
    chances = (0.5 + torch.randn(k, d) * (3 / 4 / d) ** 0.5).clip(0.02, 0.98)
    return (torch.rand(n, d) < chances[torch.randint(k, (n,))]).to(dtype)
