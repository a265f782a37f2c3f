"""Small, complete trainers: one guarded loop, a language model and a set-prediction model. They need PyTorch."""

import importlib.util
import sys

if importlib.util.find_spec("torch") is None:
    _message = f"stallwatch.reference needs PyTorch, which {sys.executable} does not have"
    # Under python -m, as in `gpuagent probe`, the message says more without a traceback.
    raise SystemExit(_message) if sys.argv[:1] == ["-m"] else ModuleNotFoundError(_message, name="torch")

from ._language import LanguageModel, ModelConfig, SyntheticStream, Trainer
from ._loop import GuardedLoop, Stream, TrainConfig
from ._scenes import SceneStream
from ._set_model import SetModel, SetModelConfig
from ._set_trainer import SetLoop, SetTrainer

__all__ = [
    "GuardedLoop",
    "LanguageModel",
    "ModelConfig",
    "SceneStream",
    "SetLoop",
    "SetModel",
    "SetModelConfig",
    "SetTrainer",
    "Stream",
    "SyntheticStream",
    "TrainConfig",
    "Trainer",
]
