"""Reads PyTorch's flight recorders, to tell which rank is behind."""

from __future__ import annotations

import json
import sys
from typing import Any

_MAX_GROUPS = 16
# NCCL has one recorder and gloo another. An older PyTorch lacks one or both.
_DUMPS = ("_dump_nccl_trace_json", "_dump_fr_trace_json")


def latest() -> list[dict[str, Any]]:
    """For each process group, the collective that this rank waits in, or else its last one."""
    bindings = sys.modules.get("torch._C._distributed_c10d")
    groups: dict[str, list[Any]] = {}
    for name in _DUMPS:
        if hasattr(bindings, name):
            for entry in json.loads(getattr(bindings, name)()).get("entries", []):
                if not entry.get("is_p2p"):
                    groups.setdefault(str(entry["process_group"][0]), []).append(entry)
    return [_describe(group, entries) for group, entries in sorted(groups.items())[:_MAX_GROUPS]]


def _describe(group: str, entries: list[Any]) -> dict[str, Any]:
    pending = [entry for entry in entries if not entry.get("retired") and entry.get("state") != "completed"]
    current = pending[0] if pending else entries[-1]
    return {
        "group": group,
        "begun": entries[-1]["collective_seq_id"],
        "number": current["collective_seq_id"],
        "call": _call_of(current),
        "pending": bool(pending),
        "uses": sum(_call_of(entry) == _call_of(current) for entry in entries),
    }


def _call_of(entry: Any) -> str:
    name = str(entry["profiling_name"]).rpartition(":")[2]
    sizes = entry.get("input_sizes")
    return f"{name} {sizes[0]}" if sizes and sizes[0] else name
