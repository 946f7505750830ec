"""Write the HDF5 fixtures beside this file, and in expected.tsv what h5py reads from them."""

import hashlib
import os
from pathlib import Path
from typing import Any

import h5py  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray


def ramp(*shape: int, dtype: str = "i2") -> NDArray[Any]:
    return (np.arange(np.prod(shape)) * 7 % 251 - 100).reshape(shape).astype(dtype)


def write_types(file: h5py.File) -> None:
    for code in [
        "i1",
        "u1",
        "<i2",
        ">u2",
        ">i4",
        "<u4",
        "<i8",
        ">u8",
        "<f4",
        ">f4",
        "<f8",
        ">f8",
    ]:
        file[code.replace("<", "little_").replace(">", "big_")] = ramp(5, 3, dtype=code)
    halves = [0, -0.0, 6e-8, -3e-5, 1.5, 65504, np.inf, -np.inf, np.nan]
    file["half"], file["big_half"] = np.array(halves, "<f2"), np.array(halves, ">f2")
    file["flags"], file["flag_matrix"] = ramp(11) > -70, ramp(11, 3) % 3 == 0
    file.create_dataset(
        "enum", data=[3, 1], dtype=h5py.enum_dtype({"a": 1, "b": 3}, "i1")
    )
    words = ["", "a", "玻璃", "two words "]
    file["fixed"] = np.array([word.encode() for word in words])
    file.create_dataset("variable", data=words, dtype=h5py.string_dtype())
    file.create_dataset(
        "text_matrix", data=[words, words[::-1]], dtype=h5py.string_dtype()
    )
    file.create_dataset("text_unwritten", (3,), h5py.string_dtype())[1] = "x"
    for name, padding in [
        ("spaces", h5py.h5t.STR_SPACEPAD),
        ("ended", h5py.h5t.STR_NULLTERM),
    ]:
        kind = h5py.h5t.C_S1.copy()
        kind.set_size(4)
        kind.set_strpad(padding)
        text = h5py.h5d.create(
            file.id, name.encode(), kind, h5py.h5s.create_simple((2,))
        )
        raw = np.array([b"a   ", b"b\0cd" if name == "ended" else b" bc "])
        text.write(h5py.h5s.ALL, h5py.h5s.ALL, raw, mtype=kind)
    file["named_type"] = np.dtype(">i4")
    file.create_dataset("of_named_type", data=ramp(4), dtype=file["named_type"])
    file["scalar"], file["null"], file["no_rows"] = 2.5, h5py.Empty("f4"), ramp(0, 3)


def write_layouts(file: h5py.File) -> None:
    add = file.create_dataset
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    add("compact", data=ramp(6, 2), dcpl=compact)
    early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    add("implicit", data=ramp(7, 5), chunks=(3, 2), maxshape=(9, 9), dcpl=early)
    add("single", data=ramp(7, 5), chunks=(7, 5), compression="gzip")
    add("cube", data=ramp(9, 4, 5, dtype=">f4"), chunks=(4, 3, 2), maxshape=(9, 8, 7))
    add(
        "grows_across",
        data=ramp(7, 3, 9),
        chunks=(2, 2, 2),
        maxshape=(9, 3, None),
        shuffle=True,
    )
    add("grows_freely", data=ramp(13, 9), chunks=(1, 1), maxshape=(None, None))
    add(
        "filtered",
        data=ramp(30, 7, dtype="f8"),
        chunks=(8, 4),
        maxshape=(None, None),
        compression="gzip",
        shuffle=True,
        fletcher32=True,
    )
    add("lzf", data=ramp(600, 3, dtype="i4") // 50, chunks=(256, 3), compression="lzf")
    noise = np.random.default_rng(0).integers(256, size=99, dtype="u1")
    add("lzf_skipped", data=noise, chunks=(33,), compression="lzf", fletcher32=True)
    add("unwritten", (4, 3), "f4", fillvalue=1.5)
    add("holes", (9, 4), ">i2", chunks=(2, 3), fillvalue=-7)[3:5, :2] = 1
    add("shrunk", data=ramp(9, 4), chunks=(2, 3)).resize((5, 2))
    add("checked", data=np.frombuffer(b"guarded by Fletcher", "u1"), fletcher32=True)


def write_large(file: h5py.File) -> None:
    for name, limit, rows in [("fixed", 2100, 2100), ("extensible", None, 136_000)]:
        dataset = file.create_dataset(
            name, (rows,), "u1", chunks=(1,), maxshape=(limit,)
        )
        for row in [0, 5, 100, 300, rows - 1]:
            dataset[row] = 1 + row % 200
    banded = np.repeat(ramp(800, 2, dtype="i8"), 256, axis=1)
    file.create_dataset("banded", data=banded, chunks=(300, 400), compression="gzip")


def write_tables(file: h5py.File) -> None:
    train = file.create_group("train", track_order=True)
    train["x"], train["label"], train["version"] = (
        ramp(6, 2, 2, dtype="f4"),
        ramp(6, 1),
        3,
    )
    train["alias"] = h5py.SoftLink("/train/label")
    file["test/x"], file["test/label"], file["test/names"] = (
        ramp(3, 4),
        ramp(3),
        [b"a", b"b"],
    )
    file["test/up"] = file
    many = file.create_group("many")
    for i in range(60):
        many[f"column with a long name {i:02}"] = train["label"]


def write_refused(file: h5py.File) -> None:
    file["sound"] = ramp(2)
    file["compound"] = np.zeros(2, "i4,f4")
    file["long_double"] = np.zeros(2, "longdouble")
    file["latin1"] = np.array([b"ok", b"caf\xe9"])
    file["external_link"] = h5py.ExternalLink("other.h5", "/x")
    file["dangling"], file["loop"] = h5py.SoftLink("/nowhere"), h5py.SoftLink("/loop")
    file.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))
    file.create_dataset("scaled", data=ramp(2), scaleoffset=0)
    file.create_dataset("external", (2,), "i4", external=[("values.bin", 0, 8)])
    file.create_dataset("vast", (2, 1 << 28), "f4", chunks=(1, 64))
    file.create_virtual_dataset("virtual", h5py.VirtualLayout((2,), "i4"))


def describe(dataset: h5py.Dataset) -> str:
    """Return the Arrow type, the rows and a hash of the little-endian values."""
    values = (
        np.zeros(0, dataset.dtype)
        if dataset.shape is None
        else np.atleast_1d(dataset[()])
    )
    if h5py.check_string_dtype(dataset.dtype):
        kind, raw = "utf8", b"".join(bytes(text) + b"\n" for text in values.ravel())
    else:
        values = values.astype(values.dtype.name.replace("float16", "float32"))
        kind, raw = values.dtype.name, values.tobytes()
    return f"{kind} {len(values)} {hashlib.sha256(raw).hexdigest()[:16]}"


def main() -> None:
    os.chdir(Path(__file__).parent)
    both, new = ["earliest", "latest"], ["latest"]
    expected = []
    for write, versions in [
        (write_types, both),
        (write_layouts, both),
        (write_large, new),
        (write_tables, both),
        (write_refused, new),
    ]:
        for version in versions:
            name = f"{write.__name__.removeprefix('write_')}_{version}.h5"
            with h5py.File(
                name, "w", libver=version, userblock_size=1024 * (write is write_tables)
            ) as file:
                write(file)
            if write not in (write_tables, write_refused):
                with h5py.File(name) as file:
                    expected += [
                        f"{name}\t{key}\t{describe(item)}\n"
                        for key, item in file.items()
                        if isinstance(item, h5py.Dataset)
                    ]
    Path("expected.tsv").write_text("".join(expected))


if __name__ == "__main__":
    main()
