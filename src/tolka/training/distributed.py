"""The processes that train one model together under torchrun. Alone, each of these operations does nothing."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from tolka.errors import TolkaError

Result = TypeVar("Result")


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader decides and writes; the others follow."""
        return self.rank == 0

    def from_leader(self, work: Callable[[], Result]) -> Result:
        """Run `work` on the leader, and give its result, or its refusal, to all."""
        if self.size == 1:
            return work()
        parcel: list[Any] = [None]
        try:
            parcel[0] = work() if self.leads else None
        except TolkaError as refusal:
            parcel[0] = refusal
        distributed.broadcast_object_list(parcel, device=torch.device("cpu"))
        if isinstance(parcel[0], TolkaError):
            raise parcel[0]
        return parcel[0]

    def add_up(self, tensor: Tensor) -> None:
        if self.size > 1:
            distributed.all_reduce(tensor)

    def highest(self, *values: float) -> list[float]:
        if self.size == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(tensor, distributed.ReduceOp.MAX)
        return tensor.tolist()


def _name_of_attempt(store: "distributed.Store", rank: int, size: int) -> str:
    """A prefix that these workers share and no earlier ones had, since a restart leaves dead addresses in the store.

    torchrun's count of restarts will not do: each host keeps its own. So every worker draws a ticket, and the leader
    answers all tickets with its own until the others are in.
    """
    ticket = store.add("tolka/tickets", 1)
    if rank:
        name = store.get(f"tolka/answer/{ticket}").decode()
        store.add(f"{name}/present", 1)
        return name
    name, answered = f"tolka/attempt/{ticket}", 0
    while store.add(f"{name}/present", 0) < size - 1:
        if answered < store.add("tolka/tickets", 0):
            answered += 1
            store.set(f"tolka/answer/{answered}", name)
        else:
            time.sleep(0.02)
    return name


@contextmanager
def joined(device: torch.device) -> Iterator[Team]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team()
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    store, rank, size = next(distributed.rendezvous("env://"))
    store = distributed.PrefixStore(_name_of_attempt(store, rank, size), store)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
    try:
        yield Team(rank, size)
    finally:
        distributed.destroy_process_group()
