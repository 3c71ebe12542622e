"""Named arrays in a safetensors file, with a format version and a checksum."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xxhash
from numpy.typing import NDArray

from dga._util.files import StrPath, atomic_write
from dga.errors import ModelError
from dga.model.schema import FORMAT_VERSION

MAX_HEADER_SIZE = 1 << 16
DTYPES = {f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FIU" for size in (1, 2, 4, 8)}


def checksum(tensors: Mapping[str, Any]) -> bytes:
    digest = xxhash.xxh3_128()
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.data)
    return digest.digest()


def write_arrays(arrays: Mapping[str, Any], path: StrPath) -> None:
    import safetensors.numpy

    tensors = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    tensors["dga_format"] = np.array([FORMAT_VERSION], np.int32)
    tensors["checksum"] = np.frombuffer(checksum(tensors), np.uint8)
    with atomic_write(path) as file:
        file.write(safetensors.numpy.save(tensors))


def read_tensors(file: BinaryIO) -> dict[str, NDArray[Any]]:
    """Return the arrays as views of one buffer.

    The safetensors library takes more time and memory, as benchmarks/model_loading.py measures.
    """
    header_size = int.from_bytes(file.read(8), "little")
    header = json.loads(file.read(header_size)) if 0 < header_size <= MAX_HEADER_SIZE else {}
    if "dga_format" not in header:
        raise ValueError("it has no dga header")
    header.pop("__metadata__", None)
    size = max(entry["data_offsets"][1] for entry in header.values())
    if size != os.fstat(file.fileno()).st_size - file.tell():
        raise ValueError("its size is not the one that its header gives")
    data = np.fromfile(file, np.uint8, size)
    data.flags.writeable = False
    return {
        name: np.require(
            data[slice(*entry["data_offsets"])].view(DTYPES[entry["dtype"]]), requirements="A"
        ).reshape(entry["shape"])
        for name, entry in header.items()
    }


def read_arrays(path: StrPath) -> tuple[int, dict[str, NDArray[Any]]]:
    """Return a file's format version and its arrays."""
    with Path(path).open("rb") as file:
        try:
            tensors = read_tensors(file)
            version = tensors["dga_format"].item()
        except (AttributeError, LookupError, OSError, RecursionError, TypeError, ValueError) as error:
            raise ModelError(f"{path} is not a dga model, or is cut short ({error})") from error
    if version not in range(1, FORMAT_VERSION + 1):
        raise ModelError(
            f"{path} has model format {version}, and this dga reads 1 to {FORMAT_VERSION}: upgrade dga"
        )
    if tensors.pop("checksum", np.empty(0)).tobytes() != checksum(tensors):
        raise ModelError(f"{path} is damaged: its checksum does not match")
    del tensors["dga_format"]
    return int(version), tensors
