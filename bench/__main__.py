"""python -m bench [model ...] [--suite NAME] [--match TEXT]"""

import argparse
import warnings

from sklearn.exceptions import ConvergenceWarning

import latentx

from . import (
    abilities,
    anomaly,
    bayesian,
    cliques,
    contests,
    experts,
    factors,
    gaussian,
    holes,
    ica,
    kmeans,
    large,
    latent_class,
    parzen,
    plda,
    recommend,
    samplers,
    topics,
    views,
)
from .harness import HEADER, measure
from .machine import measure_machine

MODELS = {
    module.__name__.removeprefix("bench."): module.workloads
    for module in (
        *(gaussian, kmeans, bayesian, holes, latent_class, parzen, cliques),
        *(factors, views, ica, plda, recommend, anomaly, abilities, contests),
        *(topics, experts, samplers, large),
    )
}
SUITES = ("targets", "shapes", "calls", "scaling")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="model", help=f"any of {', '.join(MODELS)}")
    parser.add_argument("--suite", choices=SUITES, action="append", help="default: targets")
    parser.add_argument("--match", default="", help="only workloads whose name contains this")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-reference", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"unknown model {unknown.pop()!r}; choose from {', '.join(MODELS)}")

    # Equal work means a fixed number of iterations, converged or not.
    warnings.simplefilter("ignore", ConvergenceWarning)
    latentx.show_config()
    machine = measure_machine()
    print(machine, HEADER, sep="\n\n")
    for model in options.models or MODELS:
        for suite, name, make_case in MODELS[model]():
            if suite in (options.suite or ["targets"]) and options.match in name:
                row = measure(name, make_case(), machine, options.repeats, not options.no_reference)
                print(row, flush=True)


if __name__ == "__main__":
    main()
