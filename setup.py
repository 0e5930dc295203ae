"""The compiled kernel. Everything else about the package is in pyproject.toml."""

from setuptools import Extension, setup

kernel = Extension(
    "brickwork.encoders._edges_kernel",
    ["src/brickwork/encoders/edges_kernel.c"],
    # These let loops use vector instructions. -ffast-math could also change arithmetic in the whole process.
    extra_compile_args=["-O3", "-fno-math-errno", "-fno-trapping-math", "-fopenmp-simd"],
    py_limited_api=True,
    optional=True,  # Without a compiler, PyTorch does the same work.
)
setup(ext_modules=[kernel], options={"bdist_wheel": {"py_limited_api": "cp311"}})
