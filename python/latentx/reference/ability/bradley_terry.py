"""The passes over the games that Newton's method and its conjugate gradients make."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import log_ndtr

from ..._core.types import Array
from ..core.rows import weights_of


def _gaps(games: tuple[Any, ...], theta: Array) -> Array:
    players, _, advantages = games
    return theta[players[:, 0]] - theta[players[:, 1]] + (0 if advantages is None else advantages)


def _by_player(players: Array, values: Array, sign: int, n_players: int) -> Array:
    first, second = (np.bincount(side, values, n_players) for side in players.T)
    return first + sign * second


def pair_terms(
    games: tuple[Any, ...], sample_weight: Array | None, theta: Array, probit: bool, draw: float
) -> tuple[float, Array, Array, float, float]:
    """For (players, scores, advantages), with η = θ_first − θ_second + advantage.

    With the logit link, a win, a loss and a draw go as e^(η/2), e^(−η/2) and e^draw. The results
    are the log-likelihood; by player, the gradient, the information's diagonal and its entries with
    `draw`; by game, the information in η and, with advantages, the gradient and the entry with
    `draw`; and the gradient and the information in `draw`.
    """
    players, y, advantages = games
    eta, w = _gaps(games, theta), weights_of(y, sample_weight)
    ties = leads = np.zeros(len(y))
    if probit:
        wins, losses = log_ndtr(eta), log_ndtr(-eta)
        up, down = (np.exp(-(eta**2) / 2 - logs) / np.sqrt(2 * np.pi) for logs in (wins, losses))
        logs, slopes = y * wins + (1 - y) * losses, y * up - (1 - y) * down
        curvatures = y * up * (up + eta) + (1 - y) * down * (down - eta)
    else:
        normalisers = np.logaddexp(np.logaddexp(eta / 2, -eta / 2), draw)
        wins, losses, ties = (np.exp(logit - normalisers) for logit in (eta / 2, -eta / 2, draw))
        logs, leads = (y - 0.5) * eta - normalisers, (wins - losses) / 2
        slopes, curvatures = y - 0.5 - leads, wins * losses + ties * (wins + losses) / 4
    drawn = (y == 0.5) & np.isfinite(draw)
    by_game = w * np.array([curvatures, slopes, -leads * ties])
    by_player = [
        _by_player(players, by_game[row], sign, len(theta))
        for row, sign in [(1, -1), (0, 1), (2, -1)]
    ]
    return (
        float(w @ (logs + np.where(drawn, draw, 0))),
        np.array(by_player),
        by_game[: 1 if advantages is None else 3],
        float(w @ (drawn - ties)),
        float(w @ (ties * (1 - ties))),
    )


def pair_product(games: tuple[Any, ...], v: Array) -> tuple[Array, Array]:
    """For (players, curvatures, advantages), with u = curvature × (v_first − v_second + advantage):
    each player's Σ ±u, and u itself if there are advantages.
    """
    amounts = games[1] * _gaps(games, v)
    return _by_player(games[0], amounts, -1, len(v)), amounts[: 0 if games[2] is None else None]


def pair_groups(players: Array, n_players: int) -> Array:
    """For each player, the first of all those whom a chain of games joins to them."""
    graph = sparse.csr_array((np.ones(len(players)), tuple(players.T)), (n_players, n_players))
    groups = connected_components(graph, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups].astype(np.int32)


def first_repeat(starts: Array, labels: Array, n_labels: int) -> int:
    """The first place whose label came earlier in its run, or −1."""
    keys = np.arange(len(starts) - 1).repeat(np.diff(starts)) * n_labels + labels
    repeats = np.setdiff1d(np.arange(len(keys)), np.unique(keys, return_index=True)[1])
    return int(repeats[0]) if len(repeats) else -1
