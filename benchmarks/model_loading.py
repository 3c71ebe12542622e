"""Compare the model file's own reader with the safetensors library, each in fresh processes. Linux only.

usage: python benchmarks/model_loading.py
"""

import subprocess
import sys
from statistics import median

READERS = {
    "dga.model.file.read_tensors": "read_tensors(SHIPPED.open('rb'))",
    "safetensors.numpy.load_file": "import_module('safetensors.numpy').load_file(SHIPPED)",
    "safetensors.numpy.load": "import_module('safetensors.numpy').load(SHIPPED.read_bytes())",
}
TIMER = """
import resource, time
from importlib import import_module
from dga.model import SHIPPED
from dga.model.file import read_tensors
start = time.perf_counter()
arrays = {}
print(1000 * (time.perf_counter() - start), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
RUNS = 15

if __name__ == "__main__":
    for name, call in READERS.items():
        runs = [
            subprocess.check_output([sys.executable, "-c", TIMER.format(call)]).split() for _ in range(RUNS)
        ]
        milliseconds, megabytes = (median(map(float, column)) for column in zip(*runs, strict=True))
        print(f"{name:30}{milliseconds:6.1f} ms{megabytes:6.0f} MB at the peak")
