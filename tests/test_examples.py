"""The scripts in examples/ run, and show what they say they show."""

import re
import runpy
import sys

import pytest

from support import ROOT


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run_script(name, *others, draws=True):
        picture = tmp_path / "picture.png"
        monkeypatch.setattr(sys, "argv", [name, str(picture), *map(str, others)])
        runpy.run_path(ROOT / f"examples/{name}.py", run_name="__main__")
        assert not draws or picture.read_bytes().startswith(b"\x89PNG")
        return capsys.readouterr().out

    return run_script


def percentages(text):
    return [float(number) for number in re.findall(r"([\d.]+)%", text)]


def test_demo(run):
    shown = run("demo")
    assert "the same component for 100.00% of the pixels" in shown
    assert all(side in shown for side in ["latentx", "NumPy reference", "scikit-learn"])


def test_questionnaires_are_clustered_about_as_well_as_by_the_truth(run):
    fitted, true = percentages(run("questionnaires", draws=False))
    assert fitted > max(true - 3, 82)


def test_small_digits_form_clusters_of_one_digit(run):
    assert percentages(run("digits"))[0] > 75


def test_5000_digits_form_clusters_of_one_digit(run, data_folder):
    shown = run("digits", data_folder / "digits.npz")
    assert shown.startswith("5000 images")
    assert percentages(shown)[0] > 62


def test_the_background_removes_false_confidence(run):
    assert run("background").splitlines() == [
        "without the background: accuracy 1.00, p(red) at (40, -40) 1.00",
        "with the background: accuracy 1.00, p(red) at (40, -40) 0.50",
    ]


def test_groups_of_political_books_follow_their_leanings(run, data_folder):
    shown = run("political_books", data_folder / "polbooks.gml")
    assert shown.startswith("139 cliques")
    assert percentages(shown)[0] > 85


def numbers(text):
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]


@pytest.mark.parametrize("real", [False, True])
def test_factor_analysis_leaves_the_border_of_sevens_clean(run, request, real):
    files = [request.getfixturevalue("data_folder") / "digits.npz"] if real else []
    _, by_factors, _, by_ppca = numbers(run("sevens", *files))
    assert by_factors == 0
    assert by_ppca > 0.1


def test_ica_finds_the_mixing_directions_and_pca_does_not(run):
    by_ica, by_pca = numbers(run("directions"))
    assert by_ica < 2
    assert by_pca > 15


def test_the_five_factors_are_the_five_traits(run, data_folder):
    lines = run("personality", data_folder / "bfi.csv").splitlines()[-5:]
    traits = {" ".join(f"{trait}{item}" for item in range(1, 6)) for trait in "ACENO"}
    assert {line[4:] for line in lines} == traits


def test_plda_beats_the_nearest_neighbour_on_new_faces(run, data_folder):
    ours, *others = percentages(run("faces", data_folder / "faces.npz"))
    assert all(64 <= round(share) <= 67 for share in others)
    assert ours > 75


def test_the_foetal_heartbeat_is_found(run, data_folder):
    mother, foetus = numbers(run("foetal_heartbeat", data_folder / "foetal_ecg.csv"))
    assert 13 <= mother <= 14
    assert 22 <= foetus <= 23


def test_a_new_user_gets_films_of_their_own_taste(data_folder, capsys):
    files = (data_folder / f"movielens_small_{name}.csv.gz" for name in ("ratings", "movies"))
    runpy.run_path(ROOT / "examples/films.py")["main"](*files)
    mine, strangers, similar = re.split("For a stranger:|Like Aladdin:", capsys.readouterr().out)
    assert "Godfather" in strangers
    assert "Godfather" not in mine
    assert "Toy Story" in similar


def test_simulated_servers_that_fail_are_found(run):
    # About a ninth of them lie among the normal ones.
    assert numbers(run("servers"))[1] > 0.8


def test_the_courses_servers_that_fail_are_found(run, data_folder):
    assert run("servers", data_folder / "servers_2d.npz").startswith("F1 0.875")


def test_the_hardest_broncos(run, data_folder):
    assert numbers(run("broncos", data_folder / "bronco.csv"))[:3] == [18, 19, 17]


def test_the_best_cows(data_folder, capsys):
    runpy.run_path(ROOT / "examples/cows.py")["main"](data_folder / "cows_btl.csv")
    refusal, _, _, *board = capsys.readouterr().out.splitlines()
    assert "59, 77 never lost" in refusal
    assert [numbers(line)[1] for line in board[:3]] == [59, 8, 48]


def test_skills_that_change_forecast_football_better_than_fixed_ones(run, data_folder):
    lines = run("football", data_folder / "international_football.csv.gz").splitlines()
    losses = {name: float(loss) for loss, name in map(str.split, lines)}
    assert losses["TrueSkillThroughTime"] < losses["Elo"] < 0.6
    assert max(losses.values()) == losses["BradleyTerry"] < 0.62


def test_news_topics_and_a_coloured_article(run, data_folder, tmp_path):
    topics = run("news", data_folder / "ap_counts.npz", data_folder / "ap_vocab.txt", draws=False)
    for pair in [{"stock", "market"}, {"soviet", "gorbachev"}, {"court", "judge"}]:
        assert any(pair <= set(line.split()) for line in topics.splitlines())
    article = (tmp_path / "picture.png").read_text().split("<p>")[1]
    assert len(set(re.findall(r"#\w+", article))) == 5


def test_clusters_in_use_under_the_polya_prior(run):
    assert numbers(run("polya"))[1::2] == pytest.approx([6.59, 6.81, 7.01], abs=0.02)


def test_experts_follow_the_noise_of_a_crash(run, data_folder):
    before, during, after = numbers(run("motorcycle", data_folder / "mcycle.csv"))[1::2]
    assert before < 2 < after < during
