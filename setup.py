"""The compiled kernel, for this distribution and for slim/. Everything else is in pyproject.toml."""

import sysconfig
import tempfile

from setuptools import Extension, setup


def build(source, **metadata):
    kernel = Extension(
        "brickwork.encoders._edges_kernel",
        [f"{source}/brickwork/encoders/edges_kernel.c"],
        # These let loops use vector instructions. -ffast-math could also change arithmetic in the whole process.
        extra_compile_args=["-O3", "-fno-math-errno", "-fno-trapping-math", "-fopenmp-simd"],
        py_limited_api=True,
        optional=True,  # Without a compiler, NumPy does the same work.
    )
    # A build folder that stayed would put deleted modules, or an outdated kernel, into the next wheel.
    with tempfile.TemporaryDirectory() as scratch:
        # Metadata left in src/ would make one distribution look installed wherever the other is.
        options = {"build": {"build_base": scratch}, "egg_info": {"egg_base": "."}}
        if sysconfig.get_config_var("Py_GIL_DISABLED"):  # A free-threaded Python lacks the limited API.
            setup(options=options, **metadata)
        else:
            setup(ext_modules=[kernel], options=options | {"bdist_wheel": {"py_limited_api": "cp311"}}, **metadata)


if __name__ == "__main__":
    build("src")
