#!/bin/bash
# check.sh "CHECK..." [PYTEST ARGUMENT...]
# Each check installs latentx into a new environment outside the checkout. The Makefile runs this,
# with the tools on the path and the wheel in dist/.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
checks=$1
pytest_arguments=("${@:2}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH LATENTX_ISA
export MPLBACKEND=agg SCIPY_ARRAY_API=1

example=$root/packaging/readme_example.py
test_group=(--group "$root/pyproject.toml:test")

run_tests() {
  uv pip list --python env
  env/bin/python -m pytest -p no:cacheprovider -n auto --dist worksteal "$root/$1" \
    "${pytest_arguments[@]}"
}

wheel() {
  python -m venv env
  # With nothing else on the path, there is no compiler.
  local PATH=$PWD/env/bin
  pip install --quiet "$root"/dist/*.whl
  python "$example"
}

no_avx() {
  uv venv --quiet --python python env
  uv pip install --quiet --python env "$root"/dist/*.whl
  qemu-x86_64 -cpu Nehalem env/bin/python "$example" | tee shown
  grep --quiet 'baseline (this machine runs baseline)' shown
}

from_git() {
  python -m venv env
  env/bin/pip install --quiet "git+file://$root"
  env/bin/python "$example"
}

oldest() {
  uv venv --quiet --python python env
  uv pip compile --quiet --python env --no-deps --resolution lowest-direct \
    --extra dask --extra plot --output-file floors.txt "$root/pyproject.toml"
  uv pip install --quiet --python env "${test_group[@]}" "$root"/dist/*.whl --constraints floors.txt
  run_tests tests
}

newest() {
  uv venv --quiet --python python env
  uv pip install --quiet --python env "${test_group[@]}" "$root"/dist/*.whl
  run_tests tests
}

# Builds with $CXX, and warnings as errors.
kernels() {
  uv venv --quiet --python "${1:-python}" env
  uv pip install --quiet --python env "${test_group[@]}" "$root" --reinstall-package latentx \
    --config-settings-package latentx:cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON
  env/bin/python "$example"
  run_tests tests/test_kernels.py
}

aarch64() {
  export LATENTX_TWIN_RESULTS=$PWD/twins
  python -m pytest -q -p no:cacheprovider -n auto "$root/tests/test_kernels.py" \
    -k 'reference and baseline'
  kernels "$root/build/aarch64/bin/emulated-python"
}

for check in $checks; do
  echo "== $check"
  mkdir "$scratch/$check"
  cd "$scratch/$check"
  "$check"
done
echo "== passed: $checks"
