"""For the tests' scripts that run on two ranks."""

import os

import torch.distributed


def join(rank=None):
    meeting = f"file://{os.getcwd()}/meeting-{os.getppid()}"
    rank = int(os.environ["RANK"]) if rank is None else rank
    torch.distributed.init_process_group("gloo", meeting, rank=rank, world_size=2)
