#!/bin/bash
# aarch64_python.sh FOLDER
# Installs conda-forge's aarch64 Python there, with bin/emulated-python to run it under qemu. Its C
# library is the one that comes with Debian's cross compiler.
set -euo pipefail

folder=$(realpath -m "$1")
version=$(cat "$(dirname "$0")/../.python-version")

CONDA_OVERRIDE_GLIBC=2.36 micromamba create --quiet --yes --no-pyc --platform linux-aarch64 \
  --prefix "$folder" --channel conda-forge "python=$version"

# -0 makes this script sys.executable, so that environments and subprocesses are emulated too.
# The Cortex-A72 has none of the later extensions of ARMv8.
cat > "$folder/bin/emulated-python" <<EOF
#!/bin/sh
exec qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu -0 "\$0" "$folder/bin/python3" "\$@"
EOF
chmod +x "$folder/bin/emulated-python"
