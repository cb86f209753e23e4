"""Uses each kind of MPI call through mpi4py on four ranks, and writes the same truth files as every_call.c."""

from array import array
from pathlib import Path

from mpi4py import MPI

world = MPI.COMM_WORLD
rank = world.rank
following, previous, is_root = (rank + 1) % 4, (rank + 3) % 4, rank == 1
truth: list[str] = []


def ints(count: int) -> "array[int]":
    return array("i", [rank] * count)


def messages(tag: int, count: int, destination: int = following, source: int = previous) -> None:
    truth.extend([f"send {destination} {tag} {4 * count}", f"receive {source} {tag} {4 * count}"])


def did(kind: str, sent: int = 0, received: int = 0) -> None:
    truth.append(f"collective {kind} {4 * sent} {4 * received}")


receives = [world.Irecv(ints(8)) for _ in range(3)]
for count, send in enumerate([world.Send, world.Ssend, world.Send], start=1):
    send(ints(count), following, 1)
    messages(1, count)
receives[2].Wait()
receives[1].Wait()
while not MPI.Request.Testall(receives):
    pass

cancelled = world.Irecv(ints(1), previous, 11)
for _ in range(1000):
    world.Iprobe(previous, 11)
cancelled.Cancel()
cancelled.Wait()
world.Barrier()
did("Barrier")

sends = [world.Isend(ints(count), following, 10) for count in (1, 2)]
message = world.Mprobe(previous, 10)
world.Recv(ints(8), previous, 10)
message.Recv(ints(8))
MPI.Request.Waitall(sends)
messages(10, 1)
messages(10, 2)

persistent = [world.Recv_init(ints(8), tag=11), world.Send_init(ints(5), following, 11)]
for _ in range(3):
    MPI.Prequest.Startall(persistent)
    MPI.Request.Waitall([*persistent])
    messages(11, 5)
for request in persistent:
    request.Free()

counts, mine = [1, 2, 3, 4], rank + 1
world.Bcast(ints(3), 1)
did("Bcast", 3 * is_root, 3 * (not is_root))
gathered = ints(10)
world.Gatherv(ints(mine), (gathered, counts) if is_root else None, 1)
did("Gatherv", mine, 10 * is_root)
assert not is_root or list(gathered) == [0, 1, 1, 2, 2, 2, 3, 3, 3, 3]
exchanged = ints(4 * mine)
world.Ialltoallv((ints(10), counts), (exchanged, [mine] * 4)).Wait()
did("Alltoallv", 10, 4 * mine)
assert list(exchanged) == sorted([0, 1, 2, 3] * mine)
world.Allreduce(MPI.IN_PLACE, ints(3))
did("Allreduce", 3, 3)

circle = world.Create_cart([4], [True])
did("MakeCommunicator")
circle.Neighbor_alltoall(ints(6), ints(6))
did("NeighborAlltoall", 6, 6)
half = world.Split(rank // 2, -rank)
did("MakeCommunicator")
half.Sendrecv(ints(3), rank % 2, 50, ints(8))
messages(50, 3, rank ^ 1, rank ^ 1)
half.Free()

window = MPI.Win.Allocate(64, comm=world)
window.Fence()
window.Put(ints(1), following)
window.Fence()
window.Free()
file = MPI.File.Open(world, "data", MPI.MODE_CREATE | MPI.MODE_RDWR)
file.Write_at_all(4 * rank, ints(1))
file.Close()
Path(f"truth-{rank}.txt").write_text("".join(f"{line}\n" for line in truth))
