"""Importing latentx, and choosing its instruction set and its backend."""

import platform
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest

import latentx
from latentx._core import extension
from latentx._core.backend import kernels
from support import run_python

FIT = """
    import latentx
    from latentx._core.extension import ISA
    X = [[0.0], [2.0], [20.0], [22.0]]
    print(ISA, *sorted(latentx.GaussianMixture(2, random_state=0).fit(X).means_.round(6).ravel()))
"""


def test_the_import_leaves_the_slow_libraries_for_later():
    run_python("""
        import sys, latentx
        assert not {"sklearn", "scipy", "joblib", "tqdm", "pandas"} & set(sys.modules)
    """)


def test_public_names():
    assert set(latentx.__all__) <= set(dir(latentx))
    assert latentx.__version__ == version("latentx")
    with pytest.raises(AttributeError, match="no attribute 'Gaussian'"):
        latentx.Gaussian  # noqa: B018


def test_show_config(capsys):
    latentx.show_config()
    shown = capsys.readouterr().out
    assert all(fact in shown for fact in [latentx.__version__, extension.ISA, "threads", "native"])


@pytest.mark.parametrize("isa", extension.instruction_sets())
def test_latentx_isa_chooses_the_module(isa):
    assert run_python(FIT, LATENTX_ISA=isa).stdout.split() == [isa, "1.0", "21.0"]


def test_an_unknown_instruction_set_is_an_import_error():
    error = run_python("import latentx", check=False, LATENTX_ISA="avx9").stderr
    assert "ImportError: LATENTX_ISA is 'avx9'" in error


def test_a_missing_module_is_an_import_error_with_its_cause():
    code = "import sys; sys.modules['latentx._native_baseline'] = None; import latentx"
    error = run_python(code, check=False, LATENTX_ISA="baseline").stderr
    assert "cannot load its compiled module _native_baseline" in error


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64"
)
@pytest.mark.parametrize(("cpu", "isa"), [("Nehalem", "baseline"), ("Haswell", "x86-64-v3")])
def test_an_older_processor_gets_a_module_that_it_can_run(cpu, isa):
    emulator = ["qemu-x86_64", "-cpu", cpu]
    done = run_python(FIT, prefix=emulator, LATENTX_ISA=None, OPENBLAS_CORETYPE=None)
    assert done.stdout.split() == [isa, "1.0", "21.0"]


@pytest.mark.parametrize("isa", extension.instruction_sets())
def test_subnormal_numbers_survive_the_import_and_a_fit(isa):
    code = """
        import numpy as np
        before = (np.float64(2.0**-1022) / 4).tobytes()
        import latentx
        latentx.GaussianMixture().fit([[0.0], [1.0]])
        assert (np.float64(2.0**-1022) / 4).tobytes() == before != bytes(8)
    """
    run_python(code, LATENTX_ISA=isa)


def test_the_backend_holds_in_its_block_and_its_thread_only():
    def module():
        return kernels.log.__module__

    native = module()
    with latentx.backend("reference"), ThreadPoolExecutor(1) as pool:
        assert module().startswith("latentx.reference")
        assert pool.submit(module).result() == native
    with pytest.raises(KeyError), latentx.backend("reference"):
        raise KeyError
    assert module() == native
    with (
        pytest.raises(ValueError, match="'native' or 'reference'"),
        latentx.backend("numpy"),
    ):
        pass


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("estimator", "shape"),
    [
        ("GaussianMixture(32, max_iter=2)", (1_500_000, 8)),
        ("GaussianMixture(32, max_iter=2, init_params='random')", (1_500_000, 8)),
        ("GaussianMixture(4, max_iter=2, init_params='random_from_data')", (12_000_000, 2)),
        ("GaussianMixture(4, max_iter=2)", (12_000_000, 2)),
        ("KMeans(32, max_iter=2)", (1_500_000, 8)),
        ("KMeans(4, max_iter=2, init='random', n_init=2)", (12_000_000, 2)),
    ],
)
def test_a_fit_adds_at_most_a_tenth_of_the_input_and_50_mb(estimator, shape):
    run_python(f"""
        import warnings
        from pathlib import Path
        import numpy as np
        from latentx import GaussianMixture, KMeans

        def resident(field):
            status = Path("/proc/self/status").read_text()
            return 1024 * int(status.split(field + ":")[1].split()[0])

        warnings.simplefilter("ignore")
        X = np.random.default_rng(0).random({shape})
        before = resident("VmRSS")
        model = {estimator}.fit(X)
        added = resident("VmHWM") - before - getattr(model, "labels_", X[:0]).nbytes
        assert added < 0.1 * X.nbytes + 50 * 2**20, added / 2**20
    """)
