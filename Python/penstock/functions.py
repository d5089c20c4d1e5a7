"""Python functions as a job's modules and filters."""

from __future__ import annotations

import math
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from penstock import _core
from penstock.batches import Rows
from penstock.device import DeviceRows
from penstock.errors import Error, UsageError
from penstock.schema import Column, Schema

Function = Callable[..., Any]


class Module:
    """A module that makes one collection, named LABEL.rows or after its type, as in LABEL.tracks.

    `inputs` maps each argument of the functions to a label or "label.output". `makes` is the name of a known collection,
    or the columns, as in {"score": "float32", "point": ("float64", 3)}.

    `cpu(**inputs)` gets Rows of one event, and returns the columns by name.
    `gpu(out, **inputs)` gets DeviceRows of a batch, and fills `out`, which has a row for each row of the first input.

    Either may be called again for an event, in any order, and from several threads.
    """

    def __init__(self, cpu: Function | None = None, *, gpu: Function | None = None, inputs: Mapping[str, str],
                 makes: str | Mapping[str, DTypeLike]) -> None:
        if cpu is None and gpu is None:
            raise UsageError("give a function for the CPU, for the GPU, or both")
        if not inputs:
            raise UsageError("name at least one input, as in inputs={'tracks': 'tracks'}")
        if taken := set(inputs) & {"type", "code", "when", "backend", "on_error"}:
            raise UsageError(f"'{taken.pop()}' is a key of every module; give the argument another name")
        self.cpu = cpu
        self.gpu = gpu
        self.inputs = dict(inputs)
        self.schema = _schema_of(makes)
        # Nothing tells what a function computes, so only this object and its pickles count as the same code.
        self._code = uuid.uuid4().hex

    def columns_of(self, result: Any) -> Mapping[str, Any]:
        columns = result.columns if isinstance(result, Rows) else result
        if not isinstance(columns, Mapping):
            raise Error(f"the function must return its columns by name, and returned {type(result).__name__}")
        return {name: np.atleast_1d(values) for name, values in columns.items()}

    def keys_for_job(self) -> dict[str, object]:
        return {**self.inputs, "code": self._code}

    def make_component(self, section: str) -> tuple[_core.Component, object]:
        if not section.startswith("modules."):
            raise UsageError(f"a {type(self).__name__} goes under 'modules.LABEL', not '{section}'")
        calls = _Calls(self)
        return _core.make_module(section, calls, list(self.inputs), self.schema.name.lower(), self.schema.to_plain(),
                                 self.cpu is not None, self.gpu is not None), calls


class Filter(Module):
    """A module for `when`. `cpu` returns whether to keep its event; `gpu` fills out["accept"], a row for each event."""

    def __init__(self, cpu: Function | None = None, *, gpu: Function | None = None, inputs: Mapping[str, str]) -> None:
        super().__init__(cpu, gpu=gpu, inputs=inputs, makes="Decision")

    def columns_of(self, result: Any) -> Mapping[str, Any]:
        if not isinstance(result, bool | np.bool_):
            raise Error(f"a filter must return True or False, and this one returned {type(result).__name__}")
        return {"accept": [result]}


def _schema_of(makes: str | Mapping[str, DTypeLike]) -> Schema:
    if isinstance(makes, str):
        return Schema.from_plain(_core.find_collection(makes))
    most_columns = 64
    if not 1 <= len(makes) <= most_columns:
        raise UsageError(f"a module makes 1 to {most_columns} columns")
    columns = []
    for name, described in makes.items():
        dtype = np.dtype(described)
        is_number = dtype.base.kind in "iu" or dtype.base in (np.float32, np.float64)
        has_shape = dtype.ndim == 0 or (dtype.ndim == 1 and dtype.shape[0] > 1)
        if not (name.isidentifier() and name != "offsets" and is_number and dtype.base.isnative and has_shape):
            raise UsageError(f"'{name}' of {dtype} cannot be a column: it needs a plain name other than 'offsets', and "
                             "an integer type, float32 or float64, alone or as (type, length above 1)")
        columns.append(Column(name, dtype.base, math.prod(dtype.shape)))
    return Schema("Rows", tuple(columns))


class _Calls:
    """What the extension calls, in one run."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._schemas: dict[str, Schema] = {}

    def prepare(self, schemas: Sequence[_core.PlainSchema]) -> None:
        self._schemas = dict(zip(self._module.inputs, map(Schema.from_plain, schemas)))

    def on_host(self, inputs: Sequence[tuple[int, Sequence[_core.Bytes]]]) -> tuple[int, list[_core.Bytes]]:
        assert self._module.cpu is not None
        arguments = {name: Rows({column.name: column.from_bytes(data) for column, data in zip(schema.columns, columns)},
                                [0, size])
                     for (name, schema), (size, columns) in zip(self._schemas.items(), inputs)}
        made = self._module.columns_of(self._module.cpu(**arguments))
        size = len(made.get(self._module.schema.columns[0].name, ()))
        return size, self._module.schema.to_bytes(made, size)

    def on_device(self, device: int, stream: int, inputs: Sequence[tuple[Sequence[int], Sequence[int]]],
                  output: Sequence[int]) -> None:
        assert self._module.gpu is not None
        arguments = {name: DeviceRows(schema, offsets, addresses, device, stream)
                     for (name, schema), (offsets, addresses) in zip(self._schemas.items(), inputs)}
        first = inputs[0][0]
        offsets = range(len(first)) if self._module.schema.name == "Decision" else first
        if self._module.gpu(DeviceRows(self._module.schema, offsets, output, device, stream), **arguments) is not None:
            raise Error("the function for the GPU must write into its first argument, and return nothing")
