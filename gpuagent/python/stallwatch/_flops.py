"""Peak rates of devices, and model FLOPs utilisation."""

from __future__ import annotations

import re

ASSUMED_TFLOPS = 312.0

# Dense 16-bit TFLOPS. A name must hold every token of a key, and the key with the most tokens wins.
_PEAKS = {
    "v100": 125.0,
    "v100 pcie": 112.0,
    "v100s": 130.0,
    "t4": 65.0,
    "a10": 125.0,
    "a10g": 70.0,
    "a30": 165.0,
    "a40": 149.7,
    "a6000": 154.85,
    "a100": 312.0,
    "a800": 312.0,
    "l4": 121.0,
    "l20": 119.5,
    "l40": 181.0,
    "l40s": 362.0,
    "h100": 989.0,
    "h100 pcie": 756.0,
    "h100 nvl": 835.0,
    "h800": 989.0,
    "h800 pcie": 756.0,
    "h200": 989.0,
    "h200 nvl": 836.0,
    "h200 pcie": 836.0,
    "h20": 148.0,
    "gh200": 989.0,
    "b200": 2250.0,
    "b300": 2250.0,
    "gb200": 2500.0,
    "gb300": 2500.0,
    "rtx 3090": 71.0,
    "rtx 4090": 165.2,
    "rtx 5090": 209.5,
    "mi250": 181.0,  # PyTorch sees each of the card's two dies as a device.
    "mi250x": 191.5,
    "mi300a": 980.6,
    "mi300x": 1307.0,
    "mi325x": 1307.0,
    "mi355x": 2500.0,
}
# These tokens mark a different product from the one that the rest of the name suggests.
_VARIANTS = {"ti", "laptop", "d"}
# "MIG 3g.40gb" has three slices of its device, and "MIG 1c.3g.40gb" computes on one of those.
_MIG_SLICES = re.compile(r"\bmig\s+(?:(?P<compute>\d+)c\.)?(?P<instance>\d+)g\.")


def look_up(name: str) -> tuple[float, bool]:
    """A device's peak in TFLOPS, and whether that figure is only assumed."""
    name = str(name).lower()
    tokens = set(re.findall(r"[a-z0-9]+", name))
    keys = [key for key in _PEAKS if tokens.issuperset(key.split())]
    if not keys:
        return ASSUMED_TFLOPS, True
    peak = _PEAKS[max(keys, key=lambda key: (key.count(" "), len(key)))]
    mig = _MIG_SLICES.search(name)
    if mig:
        slices = int(mig["compute"] or mig["instance"])
        slices_per_device = 4 if "a30" in tokens else 7
        return peak * slices / slices_per_device, True
    return peak, bool(tokens & _VARIANTS)


def peak_tflops(name: str) -> float:
    """The dense 16-bit peak of the named device, in TFLOPS; 312.0 for an unknown name."""
    return look_up(name)[0]


def mfu(params: float, tokens: float, seconds: float, peak_flops: float) -> float:
    """The share of peak_flops (FLOPs a second) that training reached, at 6 FLOPs a parameter and token.

    It is never clamped: a figure near or above 1 means that an input is wrong. With no time or no peak it is 0.
    """
    if seconds <= 0 or peak_flops <= 0:
        return 0.0
    return 6.0 * params * tokens / seconds / peak_flops
