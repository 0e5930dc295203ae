"""brickwork-slim is the package one folder up, with all of its metadata but PyTorch and transformers."""

import runpy
import tomllib
from pathlib import Path

from setuptools import find_namespace_packages

full = tomllib.loads(Path("../pyproject.toml").read_text(encoding="utf-8"))
project = full["project"]
runpy.run_path("../setup.py")["build"](
    "../src",
    version=project["version"],
    python_requires=project["requires-python"],
    install_requires=[each for each in project["dependencies"] if not each.startswith(("torch", "transformers"))],
    extras_require={
        name: its for name, its in project["optional-dependencies"].items() if name not in ("paper", "dev")
    },
    package_dir={"": "../src"},
    packages=find_namespace_packages("../src", include=["brickwork", "brickwork.*"], exclude=["*.__pycache__"]),
    package_data=full["tool"]["setuptools"]["package-data"],
    include_package_data=False,
)
