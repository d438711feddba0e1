#!/usr/bin/env python3
"""Compile the programs in `programs/` and record what they compute.

usage: generate.py [--every-route] [--into FOLDER] [PROGRAM.cl|PROGRAM.rs ...]

OpenCL C runs on PoCL, through pyopencl, and Rust runs on the host. Compiling needs clang-22, clang-15,
llvm-spirv-15 and spirv-val. Each program opens with a line about it, and then with its launch:

    // launch: groups=[2], size=[8], args=[words(16), zeros(16), value("<I", 5)], routes=["clang22-O2-p64"]
"""

import argparse
import ctypes
import json
import math
import random
import re
import struct
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy
import pyopencl as cl

Json = dict[str, Any]

EVERY_ROUTE = ["-".join(route) for route in product(["clang22", "clang15"], ["O0", "O1", "O2", "Os"], ["p32", "p64"])]


def read_launch(source: Path) -> Json:
    """The launch line, with the random data drawn from the name of the program."""
    about, launch = source.read_text().splitlines()[:2]
    draw = random.Random(source.stem)

    def packed(layout: str, numbers: list[Any]) -> Json:
        data = struct.pack(f"<{len(numbers)}{layout}", *numbers)
        return {"data": list(struct.unpack(f"<{len(data) // 4}I", data))}

    def reals(layout: str, count: int, low: float, high: float, first: list[float]) -> Json:
        return packed(layout, first + [draw.uniform(low, high) for _ in range(count - len(first))])

    makers = {
        "words": lambda count, below=2**32, first=[]: packed(
            "I", [word % 2**32 for word in first] + [draw.randrange(below) for _ in range(count - len(first))]),
        "floats": lambda count, low, high, first=[]: reals("f", count, low, high, first),
        "doubles": lambda count, low, high, first=[]: reals("d", count, low, high, first),
        "zeros": lambda count, **options: {"data": [0] * count, **options},
        "value": lambda layout, *fields: {"bytes": struct.pack(layout, *fields).hex()},
        "noise": lambda count: {"bytes": draw.randbytes(count).hex()},
        "local": lambda size: {"local": size},
        "same_as": lambda ordinal: {"same_as": ordinal},
        "inf": math.inf,
        "nan": math.nan,
    }
    fields = eval(f"dict({launch.removeprefix('// launch: ')})", makers)
    return {"about": about.lstrip("/! "), "entry": "k", "std": "CL1.2", "flags": [], "routes": [], "valid": True, **fields}


def run_opencl(source: Path, launch: Json, buffers: dict[int, Any]) -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    # PoCL has no mode for OpenCL C 2.0, and has its features in that for 3.0.
    standard = launch["std"].replace("CL2.0", "CL3.0")
    program = cl.Program(context, source.read_text()).build([f"-cl-std={standard}"])
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    memory = {ordinal: cl.Buffer(context, flags, hostbuf=words) for ordinal, words in buffers.items()}

    def argument(ordinal: int, arg: Json) -> Any:
        if "bytes" in arg:
            return bytes.fromhex(arg["bytes"])
        return cl.LocalMemory(arg["local"]) if "local" in arg else memory[arg.get("same_as", ordinal)]

    total = [groups * size for groups, size in zip(launch["groups"], launch["size"])]
    arguments = [argument(ordinal, arg) for ordinal, arg in enumerate(launch["args"])]
    cl.Kernel(program, launch["entry"])(queue, total, launch["size"], *arguments)
    for ordinal, words in buffers.items():
        cl.enqueue_copy(queue, words, memory[ordinal])


def run_rust(source: Path, launch: Json, buffers: dict[int, Any]) -> None:
    """Calls `body(id, ...)` for each work-item. Its other parameters are pointers and `u32`s."""
    arguments = [
        ctypes.c_void_p(buffers[ordinal].ctypes.data) if ordinal in buffers
        else ctypes.c_uint32.from_buffer_copy(bytes.fromhex(arg["bytes"]))
        for ordinal, arg in enumerate(launch["args"])
    ]
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "program.so")
        options = "--edition 2021 --crate-type cdylib -O -C panic=abort -C lto=fat -l c".split()
        never_unwinds = "-Clink-arg=-Wl,--defsym=rust_eh_personality=0"
        subprocess.run(["rustc", source, *options, never_unwinds, "-o", library], check=True)
        body = ctypes.CDLL(str(library)).body
        for work_item in range(launch["groups"][0] * launch["size"][0]):
            body(ctypes.c_size_t(work_item), *arguments)


def write_case(source: Path, launch: Json, folder: Path) -> None:
    args = launch["args"]
    buffers = {ordinal: numpy.array(arg["data"], "<u4") for ordinal, arg in enumerate(args) if "data" in arg}
    (run_opencl if source.suffix == ".cl" else run_rust)(source, launch, buffers)
    for ordinal, words in buffers.items():
        if words.tolist() != args[ordinal]["data"]:
            args[ordinal]["expect"] = words.tolist()
    head = {"about": launch["about"], "entry": launch["entry"],
            "groups": (launch["groups"] + [1, 1])[:3], "local_size": (launch["size"] + [1, 1])[:3]}
    lines = ",\n".join("  " + json.dumps(arg, separators=(",", ":")) for arg in args)
    (folder / f"{source.stem}.json").write_text(f'{json.dumps(head)[:-1]}, "args": [\n{lines}\n]}}\n')


def compile_opencl(source: Path, launch: Json, route: str, output: Path) -> bool:
    """Whether the route gives a valid module. The compilers have faults of their own."""
    compiler, level, bits = re.fullmatch(r"(\w+)-(O\w)-p(\d+)", route).groups()
    common = [f"-cl-std={launch['std']}", f"-{level}", *launch["flags"], "-w", "-c", source.name]
    with tempfile.TemporaryDirectory() as scratch:
        bitcode = Path(scratch, "program.bc")
        target = {"32": "spir", "64": "spir64"}[bits]
        commands = {
            "clang22": [["clang-22", f"--target=spirv{bits}", *common, "-o", output]],
            "clang15": [
                ["clang-15", f"--target={target}", "-Xclang", "-no-opaque-pointers", "-emit-llvm", *common, "-o", bitcode],
                ["llvm-spirv-15", "--spirv-ext=+SPV_INTEL_arbitrary_precision_integers", bitcode, "-o", output],
            ],
        }[compiler] + [["spirv-val", output]] * launch["valid"]
        return all(subprocess.run(it, cwd=source.parent, capture_output=True).returncode == 0 for it in commands)


def main() -> None:
    programs = Path(__file__).with_name("programs")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--every-route", action="store_true", help="not only those that the program names")
    parser.add_argument("--into", type=Path, default=programs, help="the folder to write")
    parser.add_argument("sources", type=Path, nargs="*")
    options = parser.parse_args()
    for source in options.sources or sorted([*programs.glob("*.cl"), *programs.glob("*.rs")]):
        launch = read_launch(source)
        write_case(source, launch, options.into)
        for route in EVERY_ROUTE if options.every_route and source.suffix == ".cl" else launch["routes"]:
            output = options.into.resolve() / f"{source.stem}.{route}.spv"
            if not compile_opencl(source, launch, route, output):
                output.unlink(missing_ok=True)
                print(f"{source.name}: {route} gives no valid module", file=sys.stderr)


if __name__ == "__main__":
    main()
