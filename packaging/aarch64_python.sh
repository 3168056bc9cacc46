#!/bin/bash
# aarch64_python.sh FOLDER
# Unpacks Debian's arm64 Python there, with usr/bin/emulated-python to run it under qemu. apt keeps
# its state in the folder too, so the system is not changed and root is not needed.
set -euo pipefail

mkdir -p "$1"/apt/{lists,archives}/partial
folder=$(realpath "$1")
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
  -o "Dir::State=$folder/apt" -o "Dir::Cache=$folder/apt" -o Dir::State::status=/dev/null)

"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends python3 libpython3-dev libstdc++6
for package in "$folder"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$folder"; done

# -0 makes this script sys.executable, so that environments and subprocesses are emulated too.
# The Cortex-A72 has none of the later extensions of ARMv8.
cat > "$folder/usr/bin/emulated-python" <<EOF
#!/bin/sh
exec qemu-aarch64 -cpu cortex-a72 -L "$folder" -0 "\$0" "$folder/usr/bin/python3" "\$@"
EOF
chmod +x "$folder/usr/bin/emulated-python"
