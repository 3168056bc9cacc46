"""The scripts in examples/ run, and show what they say they show."""

import re
import runpy
import sys

import matplotlib.pyplot as plt
import pytest

from support import ROOT


@pytest.fixture(autouse=True)
def small_figures_that_are_closed():
    with plt.rc_context({"savefig.dpi": 30}):
        plt.switch_backend("agg")
        yield
    plt.close("all")


@pytest.fixture
def run_bare(tmp_path, monkeypatch, capsys):
    """As the gallery does: with no arguments and no __file__. Gives what is printed."""

    def run_script(name):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name])
        monkeypatch.setattr(plt, "show", lambda: None)
        exec((ROOT / f"examples/{name}.py").read_text("utf-8"), {"__name__": "__main__"})
        assert not list(tmp_path.iterdir())
        assert len(plt.get_fignums()) == (not name.startswith("public_data"))
        return capsys.readouterr().out

    return run_script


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


def test_questionnaires_are_clustered_about_as_well_as_by_the_truth(run_bare):
    fitted, true = percentages(run_bare("questionnaires"))
    assert fitted > max(true - 3, 82)


def test_small_digits_form_clusters_of_one_digit(run_bare):
    assert percentages(run_bare("digits"))[0] > 75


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
    shown = run("public_data/political_books", data_folder / "polbooks.gml")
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
    ours, *others = percentages(run("public_data/faces", data_folder / "faces.npz"))
    assert all(64 <= round(share) <= 67 for share in others)
    assert ours > 75


def test_the_foetal_heartbeat_is_found(run, data_folder):
    mother, foetus = numbers(run("foetal_heartbeat", data_folder / "foetal_ecg.csv"))
    assert 13 <= mother <= 14
    assert 22 <= foetus <= 23


def test_a_new_user_gets_films_of_their_own_taste(data_folder, capsys):
    files = (data_folder / f"movielens_small_{name}.csv.gz" for name in ("ratings", "movies"))
    runpy.run_path(ROOT / "examples/public_data/films.py")["main"](*files)
    mine, strangers, similar = re.split("For a stranger:|Like Aladdin:", capsys.readouterr().out)
    assert "Godfather" in strangers
    assert "Godfather" not in mine
    assert "Toy Story" in similar


def test_simulated_servers_that_fail_are_found(run_bare):
    # About a ninth of them lie among the normal ones.
    assert numbers(run_bare("servers"))[1] > 0.8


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
    lines = run("public_data/football", data_folder / "international_football.csv.gz").splitlines()
    losses = {name: float(loss) for loss, name in map(str.split, lines)}
    assert losses["TrueSkillThroughTime"] < losses["Elo"] < 0.6
    assert max(losses.values()) == losses["BradleyTerry"] < 0.62


def test_news_topics_and_a_coloured_article(run, data_folder, tmp_path):
    topics = run(
        "public_data/news", data_folder / "ap_counts.npz", data_folder / "ap_vocab.txt", draws=False
    )
    for pair in [{"stock", "market"}, {"soviet", "gorbachev"}, {"court", "judge"}]:
        assert any(pair <= set(line.split()) for line in topics.splitlines())
    article = (tmp_path / "picture.png").read_text().split("<p>")[1]
    assert len(set(re.findall(r"#\w+", article))) == 5


def test_clusters_in_use_under_the_polya_prior(run):
    assert numbers(run("polya"))[1::2] == pytest.approx([6.59, 6.81, 7.01], abs=0.02)


def test_experts_follow_the_noise_of_a_crash(run, data_folder):
    before, during, after = numbers(run("motorcycle", data_folder / "mcycle.csv"))[1::2]
    assert before < 2 < after < during


def test_news_reads_the_published_format(tmp_path):
    (file := tmp_path / "ap.dat").write_text("2 3:1 0:4\n1 1:2\n")
    counts = runpy.run_path(ROOT / "examples/public_data/news.py")["read_counts"](str(file))
    assert counts.toarray().tolist() == [[4, 0, 0, 1], [0, 2, 0, 0]]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("broncos", r"The hardest: bronco 20,"),
        ("cows", r"never lost"),
        ("foetal_heartbeat", r"beats 13 times, and the foetus's 21"),
        ("irises", r" 2  full .* True\n"),
        ("karate", r"\[0, 1, 2, 3, .* joined Mr. Hi\n"),
        ("league", r"1  Risers(.|\n)*4  Faders"),
        ("motorcycle", r"At 5 ms the noise is 1\.\d g\nAt 25 ms the noise is 2\d\."),
        ("personality", r"(F\d: (\w)1 \2[2] \2[3] \2[4] \2[5]\n){5}"),
        ("topics", r"(?m)^goal match pitch(.|\n)*^song band score pitch"),
    ],
)
def test_with_no_file_it_finds_what_its_data_holds(run_bare, name, pattern):
    assert re.search(pattern, run_bare(name))


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*/*.py")), ids=lambda path: path.stem)
def test_without_its_file_it_says_where_that_is_published(run_bare, script):
    assert re.search(r"It needs .*(https://|fetch_)", run_bare(f"public_data/{script.stem}"), re.S)
