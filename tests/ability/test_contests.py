"""The contract that the six models of contests share."""

import datetime
import pickle
import pickletools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

import latentx
from estimators import CONTESTS, season
from latentx import BradleyTerry, Elo, Glicko, TrueSkillThroughTime
from support import assert_identical

PAIRS, Y, TIMES, HOME, SKILLS = season()
ONLINE = [model for model in CONTESTS if hasattr(model, "partial_fit")]
TIMELINES = [model for model in CONTESTS if hasattr(model, "history")]


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


def fitted(model, pairs=PAIRS, y=Y, times=TIMES, home=HOME):
    return clone(model).fit(pairs, y, times=times, home=home)


def by_player(fit):
    return dict(zip(fit.players_.tolist(), np.c_[fit.ratings_, fit.ratings_std_], strict=True))


@each(CONTESTS)
def test_it_finds_the_planted_skills_and_the_home_advantage(model):
    pairs, y, times, home, skills = season(6000)
    fit = fitted(model, pairs[:5000], y[:5000], times[:5000] // 10, home[:5000])
    assert np.corrcoef(fit.ratings_, skills)[0, 1] > 0.9
    at_home, away = (fit.win_probability(pairs, home=side) for side in (1, -1))
    gaps = skills[pairs] @ [1, -1]
    assert (at_home - away).mean() == pytest.approx(
        (expit(gaps + 0.4) - expit(gaps - 0.4)).mean(), abs=0.03
    )
    assert fit.win_probability([("new", "other")]) == pytest.approx(0.5)
    assert fit.score(pairs[5000:], y[5000:], home=home[5000:]) > -0.58


@each(CONTESTS)
def test_native_equals_reference(model):
    few = PAIRS[:120], Y[:120], TIMES[:120], HOME[:120]
    with latentx.backend("reference"):
        plain = fitted(model, *few)
    assert_allclose(fitted(model, *few).ratings_, plain.ratings_, atol=1e-5)
    assert_allclose(fitted(model, *few).ratings_std_, plain.ratings_std_, atol=1e-5)


@each(CONTESTS)
def test_the_order_of_rows_and_of_sides_is_of_no_account(model, rng):
    times = np.arange(len(Y)) / 8
    order, flips = rng.permutation(len(Y)), rng.random(len(Y)) < 0.5
    pairs, y = np.where(flips[:, None], PAIRS[:, ::-1], PAIRS), np.where(flips, 1 - Y, Y)
    other = fitted(model, pairs[order], y[order], times[order], np.where(flips, -HOME, HOME)[order])
    expected = fitted(model, times=times)
    assert_allclose(other.ratings_, expected.ratings_, atol=1e-6)
    if hasattr(expected, "forecasts_"):
        flipped = np.where(flips, 1 - expected.forecasts_, expected.forecasts_)
        assert_allclose(other.forecasts_, flipped[order], atol=1e-9)


NAMES = np.array([f"player {p:02}" for p in range(len(SKILLS))])
FORMS = {
    "text": lambda: NAMES[PAIRS],
    "objects": lambda: NAMES.astype(object)[PAIRS],
    "list": lambda: NAMES[PAIRS].tolist(),
    "huge": lambda: np.asfortranarray(PAIRS + 10**18),
    "tuples": lambda: [((0, a), (0, b)) for a, b in PAIRS.tolist()],
    "pandas": lambda: pd.DataFrame(NAMES[PAIRS], index=np.arange(len(Y))[::-1]),
    "categories": lambda: pd.DataFrame(NAMES[PAIRS], dtype="category"),
    "polars": lambda: pl.DataFrame(NAMES[PAIRS].T.tolist()),
}


@pytest.mark.parametrize("form", FORMS)
@each(CONTESTS)
def test_ids_are_any_hashable_values(model, form):
    pairs, expected = FORMS[form](), fitted(model)
    fit = fitted(model, pairs, pd.Series(Y, dtype="Float64"), TIMES.tolist(), pl.Series(HOME))
    assert_array_equal(fit.ratings_, expected.ratings_)
    assert_array_equal(fit.win_probability(pairs), expected.win_probability(PAIRS))
    first = pairs[0][0] if isinstance(pairs, list) else np.asarray(pairs)[0, 0]
    assert fit.players_[PAIRS[0, 0]] == first


DATES = np.datetime64("1969-01-01") + np.timedelta64(9, "D") * TIMES


@pytest.mark.parametrize(
    "dates",
    [
        DATES.astype("M8[ns]"),
        DATES.astype(str),
        DATES.tolist(),
        pd.Series(DATES).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        [date.replace(tzinfo=datetime.UTC) for date in DATES.astype("M8[s]").tolist()],
        pl.Series(DATES),
    ],
    ids=["fine", "text", "dates", "zoned", "datetimes", "polars"],
)
@each(TIMELINES)
def test_dates_in_any_form_count_in_days(model, dates):
    in_days = clone(model).set_params(**({"period": 30} if hasattr(model, "period") else {}))
    fit = fitted(model, times=dates)
    assert_allclose(fit.ratings_, fitted(in_days, times=DATES.astype(int)).ratings_, atol=1e-9)
    assert fit.history(PAIRS[0, 0])["time"][0] == DATES[0]


@each(CONTESTS)
def test_with_no_y_the_first_side_won(model):
    decided = Y != 0.5
    winners_first = np.where(Y[:, None] == 1, PAIRS, PAIRS[:, ::-1])[decided]
    expected = clone(model).fit(PAIRS[decided], Y[decided] == 1)
    assert_allclose(clone(model).fit(winners_first).ratings_, expected.ratings_, atol=1e-6)


@each(CONTESTS)
@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.integers(1, 4), st.sampled_from([0, 0.5, 1])), min_size=1
    )
)
def test_any_history_gives_finite_ratings_and_chances_that_add_up(model, games):
    pairs = [(a, (a + step) % 5) for a, step, _ in games]
    fit = clone(model).fit(pairs, [game[2] for game in games])
    assert np.isfinite(fit.ratings_).all()
    assert (fit.ratings_std_ > 0).all()
    assert_allclose(fit.win_probability(pairs) + fit.win_probability([p[::-1] for p in pairs]), 1)
    if hasattr(fit, "outcome_probabilities"):
        outcomes = fit.outcome_probabilities(pairs)
        assert_allclose(outcomes.sum(axis=1), 1)
        assert_allclose(outcomes @ [1, 0.5, 0], fit.win_probability(pairs))


@each(CONTESTS)
def test_the_leaderboard(model):
    fit = fitted(model, np.char.add("<b>", NAMES)[PAIRS])
    board = fit.leaderboard(5)
    assert_array_equal(board["rating"], np.sort(fit.ratings_)[:-6:-1])
    assert board["rank"].tolist() == [1, 2, 3, 4, 5]
    assert_allclose([by_player(fit)[p][1] for p in board["player"]], board["std"])
    assert "<b>" not in board._repr_html_()
    careful = fit.leaderboard(caution=3, min_games=np.median(fit.n_games_)).to_frame()
    assert (careful["rating"] - 3 * careful["std"]).is_monotonic_decreasing
    assert careful["games"].min() >= np.median(fit.n_games_) > fit.n_games_.min()
    assert fit.n_games_.sum() == 2 * len(Y)


def spoiled(values, value):
    values = values.astype(object)
    values[7] = value
    return values


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pairs": spoiled(PAIRS, (3, 3))}, "row 7 of pairs, 3 plays against themselves"),
        ({"pairs": spoiled(PAIRS, (3, None))}, "missing id in row 7"),
        ({"pairs": spoiled(PAIRS, (np.nan, 1)).astype(float)}, "missing id in row 7"),
        ({"pairs": PAIRS[:0]}, "rows of two ids"),
        ({"y": spoiled(Y, 2)}, "y is 2 in row 7"),
        ({"y": spoiled(Y, np.nan).astype(float)}, "y is nan in row 7"),
        ({"y": spoiled(Y, "win")}, "y is 'win' in row 7"),
        ({"y": Y[1:]}, "y must have a value for each"),
        ({"times": spoiled(TIMES, None)}, "times has no finite value in row 7"),
        ({"times": spoiled(DATES, "soon")}, "times is 'soon' in row 7"),
        ({"times": spoiled(DATES, pd.NaT)}, "times has no finite value in row 7"),
        ({"home": spoiled(HOME, 2)}, "home is 2 in row 7"),
    ],
)
@each(CONTESTS)
def test_bad_input_names_its_row_and_leaves_the_fit(model, change, message):
    fit = fitted(model)
    with pytest.raises(ValueError, match=message):
        fit.fit(**{"pairs": PAIRS, "y": Y, "times": TIMES, "home": HOME, **change})
    assert_identical(fit, fitted(model))


@each(CONTESTS)
def test_every_setting_is_checked(model):
    for name in model.get_params():
        with pytest.raises(ValueError, match=name):
            fitted(clone(model).set_params(**{name: "wrong"}))


@each(CONTESTS)
def test_before_a_fit(model):
    for call in (
        model.leaderboard,
        lambda: model.win_probability(PAIRS),
        lambda: model.score(PAIRS),
    ):
        with pytest.raises(NotFittedError):
            call()


@each(CONTESTS)
def test_a_number_as_text_is_no_newcomer(model):
    with pytest.raises(ValueError, match="'3', which is unknown, but 3 is known"):
        fitted(model).win_probability([("3", 4)])


@each(CONTESTS)
def test_pickles_refits_and_threads_change_nothing(model):
    pairs, y, times, home, _ = season(60_000 if isinstance(model, BradleyTerry) else 2000)
    fit = fitted(model, pairs, y, times, home)
    stored = pickle.dumps(fit, protocol=3)
    names = {name for opcode, name, _ in pickletools.genops(stored) if opcode.name == "GLOBAL"}
    assert all(name.startswith(("latentx ", "numpy")) for name in names), names
    with threadpool_limits(1):
        assert_identical(fitted(model).fit(pairs, y, times=times, home=home), pickle.loads(stored))


@each(TIMELINES)
def test_what_was_passed_in_can_be_written_afterwards(model):
    times, y = TIMES.astype(float), Y.copy()
    fit = fitted(model, y=y, times=times)
    times[:], y[:] = 0, 0
    assert_identical(fit, fitted(model, times=TIMES.astype(float)))


def test_a_search_compares_settings_by_log_loss():
    assert GridSearchCV(Elo(), {"k": [0, 32]}).fit(PAIRS, Y).best_params_ == {"k": 32}
    assert GridSearchCV(BradleyTerry(), {"alpha": [1, 1e4]}).fit(PAIRS, Y).best_params_ == {
        "alpha": 1
    }


@pytest.mark.parametrize("times", [None, TIMES], ids=["untimed", "timed"])
@each(ONLINE)
def test_partial_fit_in_any_pieces_equals_one_fit(model, times):
    model = clone(model).set_params(home_advantage=0.5)
    whole, pieces, forecasts = fitted(model, times=times), clone(model), []
    for rows in np.split(np.arange(len(Y)), [1, 2, 3, 14, 203, 204]):
        when = None if times is None else times[rows]
        pieces.partial_fit(PAIRS[rows], Y[rows], times=when, home=HOME[rows])
        forecasts.append(pieces.forecasts_)
    assert_allclose(np.concatenate(forecasts), whole.forecasts_)
    for player, belief in by_player(whole).items():
        assert_allclose(by_player(pieces)[player], belief)
        pd.testing.assert_frame_equal(*(fit.history(player).to_frame() for fit in (pieces, whole)))


@each(ONLINE)
def test_partial_fit_refuses_the_past(model):
    fit = fitted(model)
    with pytest.raises(ValueError, match="row 1 was played before the last"):
        fit.partial_fit([(0, "new"), (1, 2)], times=[TIMES[-1], 0])
    with pytest.raises(ValueError, match="were numbers, but these are none"):
        fit.partial_fit([(0, 1)])
    assert_identical(fit, fitted(model))


@each(TIMELINES)
def test_a_forecast_knows_nothing_of_its_game_or_the_later_ones(model):
    given = {"home_advantage": 0.5} | ({"draw_probability": 0.1} if hasattr(model, "beta") else {})
    model, other = clone(model).set_params(**given), np.r_[Y[:300], 1 - Y[300:]]
    first, second = fitted(model).forecasts_, fitted(model, y=other).forecasts_
    assert_array_equal(first[:301], second[:301])
    assert np.abs(first - second)[400:].mean() > 0.1


@each(ONLINE)
def test_history_ends_at_the_rating(model):
    fit = fitted(model, times=None)
    history = fit.history(3)
    assert_array_equal(history["time"], np.flatnonzero((PAIRS == 3).any(axis=1)))
    assert_allclose([history["rating"][-1], history["std"][-1]], by_player(fit)[3])
    with pytest.raises(ValueError, match="'nobody', who has not played"):
        fit.history("nobody")


@each(ONLINE)
def test_a_stream_of_single_games_learns_the_home_advantage(model):
    pairs, y, _, home, _ = season(2500)
    stream = clone(model).partial_fit([(0, 1)], [0], home=1)
    assert stream.forecasts_ == pytest.approx(0.5)
    for game in range(len(y)):
        stream.partial_fit(pairs[game : game + 1], y[game], home=home[game])
    assert stream.home_advantage_ == pytest.approx(
        fitted(model, pairs, y, None, home).home_advantage_, rel=0.15
    )


def test_settings_that_change_between_batches():
    for model, change in [(Elo(), {"scale": 200}), (Glicko(), {"period": 2})]:
        with pytest.raises(ValueError, match="Keep that, or fit afresh"):
            fitted(model).set_params(**change).partial_fit(PAIRS, times=99)
    steady = Glicko().fit(PAIRS, Y)
    before = steady.ratings_std_
    assert (steady.set_params(drift=0).partial_fit(PAIRS, Y).ratings_std_ < 0.7 * before).all()


@pytest.mark.parametrize("stamps", [1_700_000_000 + 86_400 * TIMES, 20240101 + TIMES % 28])
def test_time_stamps_are_not_counted_as_days(stamps):
    for model, name in [(Glicko(), "period"), (TrueSkillThroughTime(), "drift")]:
        with pytest.raises(ValueError, match=f"Give them as dates, or set (a )?{name}"):
            fitted(model, times=stamps)
