"""Runs the README's first Python example on the installed latentx, and says what ran it."""

import platform
import re
from pathlib import Path

import latentx

readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
example = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0]
exec(compile(example, "README.md", "exec"), {})
print(f"The README's example ran on Python {platform.python_version()}, {platform.machine()}.")
latentx.show_config()
