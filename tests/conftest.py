import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import latentx

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["native", "reference"])
def each_backend(request):
    with latentx.backend(request.param):
        yield request.param


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("LATENTX_DATA"):
        pytest.skip("LATENTX_DATA does not name the folder of real data")
    return Path(os.environ["LATENTX_DATA"]).resolve()


@pytest.fixture(scope="session")
def read_csv(data_folder):
    return lambda name: pd.read_csv(data_folder / f"{name}.csv")
