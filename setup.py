"""Build the Cython extensions; the rest of the metadata is in pyproject.toml."""

from Cython.Build import cythonize
from setuptools import Extension, setup

setup(
    ext_modules=cythonize(
        Extension("*", ["ouslope/**/*.pyx"], extra_compile_args=["-O3", "-g0"]),
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            # The kernels share no mutable state: each call brings its own arrays.
            "freethreading_compatible": True,
        },
    )
)
