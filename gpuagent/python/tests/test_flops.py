import pytest

import stallwatch as sw
from stallwatch._flops import look_up


@pytest.mark.parametrize(
    ("name", "peak", "assumed"),
    [
        ("NVIDIA A100-PCIE-40GB", 312, False),
        ("NVIDIA A10", 125, False),
        ("NVIDIA A10G", 70, False),
        ("NVIDIA L40S", 362, False),
        ("nvidia l4", 121, False),
        ("NVIDIA H20-3e", 148, False),
        ("NVIDIA H100 80GB HBM3", 989, False),
        ("NVIDIA H100 PCIe", 756, False),
        ("NVIDIA H200 NVL", 836, False),
        ("NVIDIA GB200", 2500, False),
        ("Tesla V100-PCIE-16GB", 112, False),
        ("Tesla V100S-PCIE-32GB", 130, False),
        ("AMD Instinct MI250X/MI250", 191.5, False),
        ("NVIDIA A100-SXM4-40GB MIG 2g.10gb", 312 * 2 / 7, True),
        ("NVIDIA GeForce RTX 3090 Ti", 71, True),
        ("NVIDIA RTX A4000", 312, True),
        ("NVIDIA T400", 312, True),
        ("", 312, True),
    ],
)
def test_peaks_match_whole_tokens(name, peak, assumed):
    assert (sw.peak_tflops(name), look_up(name)[1]) == (peak, assumed)


def test_mfu_is_not_clamped():
    assert sw.mfu(1e8, 5e5, 2, 312e12) == pytest.approx(0.4808, abs=1e-4)
    assert sw.mfu(1e9, 5e5, 2, 312e12) == pytest.approx(4.808, abs=1e-3)
    assert sw.mfu(1e8, 5e5, 0, 312e12) == 0
