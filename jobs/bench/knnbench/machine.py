"""Describes the hardware and the programs' versions."""

import json
import os
import platform
import subprocess
from functools import cache
from pathlib import Path

from .measure import Bench, fair_environment

_PACKAGES = {
    "peers": "python numpy scikit-learn faiss-cpu scipy pykdtree pyarrow polars h5py",
    "intelex": "scikit-learn-intelex",
}
_FAISS_BLAS = """
import faiss, threadpoolctl
for blas in threadpoolctl.ThreadpoolController().select(user_api="blas").info():
    print("{internal_api} {version}, {architecture} kernels, {num_threads} {threading_layer} \
threads".format(**blas))
"""


@cache
def _cpuinfo(key: str) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(key)), "")


def has(flag: str) -> bool:
    return flag in _cpuinfo("flags").split()


def cpu_kind() -> str:
    """The kind of CPU, as targets name it."""
    return "VNNI" if has("avx512_vnni") else "AVX2" if has("avx2") else platform.machine()


def _output(*command: str | Path) -> str:
    return subprocess.check_output(command, env=fair_environment(), text=True).strip()


def _version(environment: Path, package: str) -> str:
    record = next((environment / "conda-meta").glob(f"{package}-[0-9]*.json"))
    return f"{package} {json.loads(record.read_text())['version']}"


def describe(bench: Bench) -> dict[str, str]:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    versions = [
        _version(bench.cache / "envs" / environment, package)
        for environment, packages in _PACKAGES.items()
        for package in packages.split()
    ]
    compiler = _output("go", "version", bench.binary).split()[-1]
    return {
        "Machine": f"{_cpuinfo('model name')} ({cpu_kind()}), {cores} cores, {memory:.0f} GiB",
        "knnpipe": f"{_output(bench.binary, '--version')}, built with {compiler}",
        "Peers": ", ".join(versions),
        "FAISS's BLAS": _output(bench.python("FAISS"), "-c", _FAISS_BLAS),
        "Workloads": f"seed {bench.workloads.seed}, scale {bench.workloads.scale:g}",
    }
