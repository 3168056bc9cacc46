"""The models of contests against evalica, trueskill, openskill and trueskillthroughtime."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import evalica
import numpy as np
import pandas as pd
import trueskill
import trueskillthroughtime
from numpy.testing import assert_allclose
from openskill.models import PlackettLuce
from scipy.special import expit

from latentx import BradleyTerry, Elo, Glicko, Glicko2, TrueSkill, TrueSkillThroughTime

from .harness import Case, Workload, against_reference


def season(
    n: int, n_players: int, size: int = 1, named: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of two teams' ids, and whether the first won."""
    rng = np.random.default_rng(0)
    steps = rng.integers(1, n_players // (2 * size) + 1, (n, 2 * size))
    players = (rng.integers(n_players, size=(n, 1)) + steps.cumsum(axis=1)) % n_players
    y = rng.random(n) < expit(rng.normal(size=n_players)[players] @ np.repeat([1, -1], size))
    names = np.array([f"player {p}" for p in range(n_players)], object)
    return names[players] if named else players, 1.0 * y


def pairwise(model: Any, shape: tuple[int, int], named: bool, target: float | None = None) -> Case:
    pairs, y = season(*shape, named=named)
    first, second = pairs.T.tolist()
    winners = [evalica.Winner.X if won else evalica.Winner.Y for won in y]
    is_elo = isinstance(model, Elo)
    peer = partial(evalica.elo, initial=1500, k=32) if is_elo else evalica.bradley_terry

    def agree(ours: Any, theirs: Any) -> None:
        if type(theirs) is type(ours):
            return assert_allclose(ours.ratings_, theirs.ratings_, atol=1e-6)
        scores = theirs.scores[ours.players_].to_numpy()
        if is_elo:
            return assert_allclose(ours.ratings_, scores)
        gaps = np.log(scores)[ours.players_.searchsorted(pairs)] @ [1, -1]
        assert ours.log_likelihood_ >= -np.logaddexp(0, gaps * (1 - 2 * y)).sum() * (1 + 1e-6)

    return Case(
        partial(model.fit, pairs, y),
        {"evalica": partial(peer, first, second, winners)},
        agree,
        target,
    )


def skills(peer: str, size: int, form: str, target: float | None, n: int = 100_000) -> Case:
    """openskill is another model of the same job, so only the order of the players agrees."""
    players, y = season(n, 2000 * n // 100_000 + 8, size)
    games, ranks = players.reshape(n, 2, size).tolist(), np.c_[1 - y, y].tolist()
    world = trueskill.TrueSkill() if peer == "trueskill" else PlackettLuce()
    newcomer = world.create_rating if peer == "trueskill" else world.rating

    def theirs() -> list[float]:
        ratings = [newcomer() for _ in range(players.max() + 1)]
        for (first, second), places in zip(games, ranks, strict=True):
            after = world.rate([[ratings[p] for p in first], [ratings[p] for p in second]], places)
            for player, rating in zip(first + second, (*after[0], *after[1]), strict=True):
                ratings[player] = rating
        return [rating.mu for rating in ratings]

    def agree(ours: TrueSkill, means: list[float]) -> None:
        if peer == "trueskill":
            assert_allclose(ours.ratings_, means, atol=1e-3)
        assert np.corrcoef(ours.ratings_, means)[0, 1] > 0.95

    sides = np.tile(np.repeat([0, 1], size), n)
    table = {"game": np.arange(n).repeat(2 * size), "player": players.ravel(), "team": sides}
    arguments = {
        "pairs": (players, y),
        "lists": (games, y),
        "table": (pd.DataFrame({**table, "rank": np.repeat(ranks, size)}),),
    }[form]
    return Case(
        partial(TrueSkill().fit, *arguments), {peer: theirs}, agree, target, with_reference=False
    )


def through_time(n: int, n_players: int, target: float | None = None) -> Case:
    pairs, y = season(n, n_players)
    games, results, times = (
        pairs.astype(str)[:, :, None].tolist(),
        np.c_[y, 1 - y].tolist(),
        range(n),
    )

    def theirs() -> dict[str, Any]:
        history = trueskillthroughtime.History(games, results, list(times))
        history.convergence(0, 5, verbose=False)
        return history.learning_curves()

    def agree(ours: TrueSkillThroughTime, curves: dict[str, Any]) -> None:
        # Until they converge, the two take earlier skills from different halves of a sweep.
        last = [ours.history(int(player))["rating"][-1] for player in curves]
        assert_allclose(last, [curve[-1][1].mu for curve in curves.values()], atol=1e-5)

    fit = partial(TrueSkillThroughTime(tol=0, max_iter=5).fit, pairs, y, times=np.array(times))
    return Case(fit, {"trueskillthroughtime": theirs}, agree, target, with_reference=False)


def one_game() -> Case:
    teams = [[(25.0, 8.0), (30.0, 2.0)], [(27.0, 5.0), (22.0, 3.0)]]
    groups = [[trueskill.Rating(*rating) for rating in team] for team in teams]

    def agree(ours: Any, theirs: Any) -> None:
        assert_allclose(ours, [[tuple(rating) for rating in team] for team in theirs], atol=1e-4)

    peers = {"trueskill": partial(trueskill.TrueSkill().rate, groups, [0, 1])}
    return Case(partial(TrueSkill().rate, teams, [0, 1]), peers, agree, 50)


def other(model: Any, n: int, n_players: int, **given: Any) -> Case:
    pairs, y = season(n, n_players)
    return against_reference(lambda: model.fit(pairs, y, **given).ratings_.round(3), 10)


def call(model: Any, name: str) -> Case:
    pairs, y = season(5000 if hasattr(model, "beta") else 100_000, 500, named=True)
    model.fit(frame := pd.DataFrame(pairs), y)
    calls = {
        "fit on a frame": lambda: model.fit(frame, y).ratings_,
        "win_probability": partial(model.win_probability, frame),
        "one pair": partial(model.win_probability, [tuple(pairs[0])]),
        "leaderboard": lambda: model.leaderboard()["std"],
    }
    return Case(
        calls[name], {}, with_reference=False, describe=lambda found: f"{len(found)} results"
    )


def workloads() -> Iterator[Workload]:
    for model, target in [(BradleyTerry(alpha=0), 8), (Elo(), 10)]:
        name = type(model).__name__
        for named in (False, True):
            title = f"{name}, 500000 games, ids of {'text' if named else 'numbers'}"
            yield "targets", title, partial(pairwise, model, (500_000, 2000), named, target)
        for shape in [(300, 10), (20_011, 101), (5_000_000, 5000)]:
            yield "shapes", f"{name}, {shape[0]} games", partial(pairwise, model, shape, False)
    for size, form in [(1, "pairs"), (2, "table"), (2, "lists")]:
        for peer, target in [("trueskill", 500), ("openskill", 50)]:
            title = f"TrueSkill, 100000 games, teams of {size} as {form}, {peer}"
            yield "targets", title, partial(skills, peer, size, form, target)
    yield "shapes", "TrueSkill, 200 games", partial(skills, "openskill", 1, "pairs", None, 200)
    yield "targets", "through time, 5000 games, 5 sweeps", partial(through_time, 5000, 200, 200)
    yield "shapes", "through time, 100 games, 5 sweeps", partial(through_time, 100, 10)
    yield "targets", "TrueSkill, rate, two against two", one_game
    weeks = np.arange(200_000) // 1000
    for model in (Glicko(), Glicko2()):
        yield (
            "targets",
            f"{type(model).__name__}, 200000 games",
            partial(other, model, 200_000, 2000, times=weeks),
        )
    yield (
        "targets",
        "BradleyTerry, 100000 players",
        partial(other, BradleyTerry(), 2_000_000, 100_000),
    )
    probit = BradleyTerry(link="probit")
    yield (
        "targets",
        "BradleyTerry, probit, at home",
        partial(other, probit, 500_000, 2000, home=True),
    )
    for model in (BradleyTerry, Elo, Glicko2, TrueSkill, TrueSkillThroughTime):
        for name in ("fit on a frame", "win_probability", "one pair", "leaderboard"):
            yield "calls", f"{model.__name__}: {name}", partial(call, model(), name)
