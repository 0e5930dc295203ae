"""What depends on the machine: the runtime that has a wheel for it, and the compiled kernel."""

import sysconfig
import tempfile

from setuptools import Extension, setup

DEPENDENCIES = [
    "fastapi>=0.120",
    "filelock>=3.25.2",  # Earlier ones wait for ever on NFS without locks.
    "httpx>=0.28",
    "huggingface-hub>=1.0",
    "jinja2>=3.1",
    "lazy-loader>=0.4",
    "loky>=3.5",
    "numpy>=2.0.2",  # In 2.0.0, `isin` overflows on large ids.
    "pillow>=11.3",
    "platformdirs>=4.0",
    "python-multipart>=0.0.20",
    "pyyaml>=6.0",
    "rich>=14.0",
    "safetensors>=0.6.2",
    "scipy>=1.13",
    "threadpoolctl>=3.5",
    "tokenizers>=0.22.1,<1",  # 1.0 has another interface, and transformers does not take it.
    "typer>=0.20",
    "uvicorn>=0.35",
]
ON_ARM = "platform_machine == 'aarch64' or platform_machine == 'ARM64'"
ON_APPLE_SILICON = "sys_platform == 'darwin' and platform_machine == 'arm64'"
PAST_MACOS_13 = "'22.' not in platform_release"  # As text, since Linux's release is no version that pip can compare.
# Where a runtime has no wheel, NumPy does the work. .ci/requirements checks these markers.
RUNTIMES = [
    "onnx>=1.19",
    "openvino>=2026.0; (sys_platform == 'linux' and platform_machine == 'x86_64') or platform_machine == 'AMD64'",
    f"onnxruntime>=1.23; python_version < '3.14' and (sys_platform == 'darwin' or {ON_ARM})",
    f"onnxruntime>=1.23; python_version == '3.14' and ({ON_ARM} or ({ON_APPLE_SILICON} and {PAST_MACOS_13}))",
]
# None of these has a wheel for musl, as on Alpine, and no marker names the C library. There, NumPy does the work.
ON_MUSL = "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "")

KERNEL = Extension(
    "brickwork.encoders._edges_kernel",
    ["src/brickwork/encoders/edges_kernel.c"],
    # These let loops use vector instructions. -ffast-math could also change arithmetic in the whole process.
    extra_compile_args=["-O3", "-fno-math-errno", "-fno-trapping-math", "-fopenmp-simd"],
    py_limited_api=True,
    optional=True,  # Without a compiler, NumPy does the same work.
)
HAS_LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")  # A free-threaded Python lacks it.

# A build folder that stayed would put deleted modules, or an outdated kernel, into the next wheel.
with tempfile.TemporaryDirectory() as scratch:
    options = {"build": {"build_base": scratch}}
    if HAS_LIMITED_API:
        options["bdist_wheel"] = {"py_limited_api": "cp311"}
    setup(
        install_requires=DEPENDENCIES if ON_MUSL else DEPENDENCIES + RUNTIMES,
        ext_modules=[KERNEL] if HAS_LIMITED_API else [],
        options=options,
    )
