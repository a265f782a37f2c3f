"""Guards for any training loop. Each reports to the run's page when under an agent."""

from ._checkpoints import Checkpoints
from ._nonfinite import NonFiniteGuard

__all__ = ["Checkpoints", "NonFiniteGuard"]
