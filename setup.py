"""Compile each ``nedcore/*/*.pyx`` to an extension module on the stable ABI.

``NEDGRAPH_SANITIZE`` adds bounds checks and the sanitizers that it names, in the syntax of
``-fsanitize``: ``address,undefined`` or ``thread``.
"""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

SANITIZERS = os.environ.get("NEDGRAPH_SANITIZE")
LINK_FLAGS = [f"-fsanitize={SANITIZERS}", "-fno-sanitize-recover=all"] if SANITIZERS else []
# Fused multiply-adds would round differently from one processor to the next.
COMPILE_FLAGS = ["-ffp-contract=off", "-fno-math-errno", *LINK_FLAGS]
# Python's own flags make signed overflow wrap, which would hide it from UBSan.
COMPILE_FLAGS += ["-O1", "-g1", "-fno-wrapv"] if SANITIZERS else ["-O3", "-g0"]
# Cython's memoryview and function runtime, compiled once instead of into every module.
SHARED_MODULE = "nedcore.runtime._cython_shared"


class BuildPortableExtensions(build_ext):
    """Name the modules ``*.abi3.so``: Python 3.14 cannot import 3.15's platform-tagged suffix."""

    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + (".pyd" if os.name == "nt" else ".abi3.so")


def make_extension(name: str, source: str) -> Extension:
    """Return the extension module ``name``, limited to the stable ABI of Python 3.14."""
    return Extension(
        name,
        [source],
        include_dirs=["nedcore/runtime"],
        depends=["nedcore/runtime/portable.h"],
        define_macros=[("Py_LIMITED_API", "0x030E0000")],
        py_limited_api=True,
        extra_compile_args=[] if sys.platform == "win32" else COMPILE_FLAGS,
        extra_link_args=LINK_FLAGS,
    )


# Cython's worker processes import this file again.
if __name__ == "__main__":
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        sys.exit("nedgraph does not support free-threaded Python; install it on a standard build")
    extensions = [make_extension(SHARED_MODULE, "nedcore/runtime/_cython_shared.c")]
    extensions += [
        make_extension(".".join(source.with_suffix("").parts), source.as_posix())
        for source in sorted(Path("nedcore").glob("*/*.pyx"))
    ]
    setup(
        # nedcore has no __init__.py: with one, the sources would hide the installed kernels from
        # a program that is started in this directory.
        package_dir={"": "python", "nedcore": "nedcore"},
        packages=[
            *find_packages("python"),
            "nedcore",
            *{extension.name.rpartition(".")[0] for extension in extensions},
        ],
        include_package_data=False,
        package_data={"": ["py.typed", "*.pyi", "templates/*"]},
        ext_modules=cythonize(
            extensions,
            build_dir="build/cython-checked" if SANITIZERS else "build/cython",
            include_path=["."],
            nthreads=os.process_cpu_count(),
            shared_utility_qualified_name=SHARED_MODULE,
            compiler_directives={
                "boundscheck": bool(SANITIZERS),
                "initializedcheck": bool(SANITIZERS),
                "wraparound": False,
                "cdivision": True,
                "auto_pickle": False,
            },
        ),
        cmdclass={"build_ext": BuildPortableExtensions},
        options={
            "bdist_wheel": {"py_limited_api": "cp314"},
            "build": {"build_base": f"build/{SANITIZERS}" if SANITIZERS else "build"},
            "build_ext": {"parallel": os.process_cpu_count()},
        },
    )
