"""Compile the kernels, and place the word lists and the feed catalogue inside the package."""

import os
import shlex
import sys

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# Fused multiply-adds would round differently from one processor to the next. The last flag of a kind wins,
# so the user's CFLAGS are repeated after ours.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", *shlex.split(os.environ.get("CFLAGS", ""))]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
}
# The Cython sources are installed too, for dga/_clone.py to compare.
PACKAGE_DATA = ["py.typed", "*.pyi", "*.pyx", "*.pxd"]
PACKAGE_DATA += ["*.dat", "*.dga", "*.html", "*.json", "*.marisa", "*.md", "*.toml", "*.txt"]
DATA_FOLDERS = {"dga.dictionaries": "dictionaries", "dga.feeds": "feeds"}

setup(
    packages=[*find_packages(include=["dga", "dga.*"]), *DATA_FOLDERS],
    package_dir={"dga": "dga", **DATA_FOLDERS},
    package_data={"": PACKAGE_DATA},
    include_package_data=False,
    ext_modules=cythonize(
        [Extension("*", ["dga/**/*.pyx"], extra_compile_args=[] if sys.platform == "win32" else FLAGS)],
        compiler_directives=DIRECTIVES,
        build_dir="build",
    ),
)
