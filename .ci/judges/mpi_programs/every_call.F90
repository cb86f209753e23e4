! Uses each kind of MPI call on four ranks, and writes the same truth files as every_call.c.
! Define MPIF_H, USE_MPI or MPI_F08 to choose the binding.
#ifdef MPI_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
#define WORLD MPI_COMM_WORLD
#define INT MPI_INTEGER

program every_call
#if defined(MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#ifdef MPIF_H
  include 'mpif.h'
#endif
  HANDLE(MPI_Request) :: requests(6)
  HANDLE(MPI_Comm) :: comm, half, inter
  HANDLE(MPI_Message) :: message
  HANDLE(MPI_File) :: file
  HANDLE(MPI_Win) :: window
  integer :: rank, next, previous, e, i, way, index, count, indices(6), root, truth
  integer, asynchronous :: out(64), in(64), attached(4096)
  integer, parameter :: counts(4) = [1, 2, 3, 4], at(4) = [0, 16, 32, 48]
  logical :: flag
  character(len=16) :: name

  call MPI_Init(e)
  call MPI_Comm_rank(WORLD, rank, e)
  next = mod(rank + 1, 4); previous = mod(rank + 3, 4); root = merge(1, 0, rank == 1); out = rank
  write (name, '(a,i0,a)') 'truth-', rank, '.txt'
  open (newunit=truth, file=name)
  call MPI_Buffer_attach(attached, 4 * size(attached), e)

  do i = 1, 4
    call MPI_Irecv(in(8 * i), 8, INT, previous, 1, WORLD, requests(i), e); call ring(1, i)
  end do
  call MPI_Barrier(WORLD, e); call did('Barrier', 0, 0)
  call MPI_Send(out, 1, INT, next, 1, WORLD, e)
  call MPI_Bsend(out, 2, INT, next, 1, WORLD, e)
  call MPI_Ssend(out, 3, INT, next, 1, WORLD, e)
  call MPI_Rsend(out, 4, INT, next, 1, WORLD, e)
  do i = 4, 1, -1
    call MPI_Wait(requests(i), MPI_STATUS_IGNORE, e)
  end do

  do way = 1, 7
    do i = 1, 3
      call MPI_Irecv(in(16 * i), 16, INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, requests(i), e)
      call MPI_Isend(out, way + i, INT, next, 1 + i, WORLD, requests(3 + i), e); call ring(1 + i, way + i)
    end do
    do while (any([(requests(i) /= MPI_REQUEST_NULL, i = 1, 6)]))
      select case (way)
      case (1); call MPI_Waitall(6, requests, MPI_STATUSES_IGNORE, e)
      case (2); call MPI_Waitany(6, requests, index, MPI_STATUS_IGNORE, e)
      case (3); call MPI_Waitsome(6, requests, count, indices, MPI_STATUSES_IGNORE, e)
      case (4); call MPI_Testall(6, requests, flag, MPI_STATUSES_IGNORE, e)
      case (5); call MPI_Testany(6, requests, index, flag, MPI_STATUS_IGNORE, e)
      case (6); call MPI_Testsome(6, requests, count, indices, MPI_STATUSES_IGNORE, e)
      case (7)
        do i = 1, 6
          call MPI_Test(requests(i), flag, MPI_STATUS_IGNORE, e)
        end do
      end select
    end do
  end do

  call MPI_Irecv(in, 16, INT, previous, 11, WORLD, requests(1), e)
  do i = 1, 1000
    call MPI_Iprobe(previous, 11, WORLD, flag, MPI_STATUS_IGNORE, e)
  end do
  call MPI_Cancel(requests(1), e)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
  call MPI_Barrier(WORLD, e); call did('Barrier', 0, 0)

  call MPI_Bsend(out, 1, INT, next, 10, WORLD, e); call ring(10, 1)
  call MPI_Bsend(out, 2, INT, next, 10, WORLD, e); call ring(10, 2)
  call MPI_Probe(previous, 10, WORLD, MPI_STATUS_IGNORE, e)
  call MPI_Mprobe(previous, 10, WORLD, message, MPI_STATUS_IGNORE, e)
  call MPI_Recv(in, 16, INT, previous, 10, WORLD, MPI_STATUS_IGNORE, e)
  call MPI_Mrecv(in, 16, INT, message, MPI_STATUS_IGNORE, e)

  call MPI_Recv_init(in, 16, INT, MPI_ANY_SOURCE, 11, WORLD, requests(1), e)
  call MPI_Send_init(out, 5, INT, next, 11, WORLD, requests(2), e)
  do i = 1, 3
    call MPI_Startall(2, requests, e); call ring(11, 5)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
  end do
  call MPI_Request_free(requests(1), e)
  call MPI_Request_free(requests(2), e)
  call MPI_Send(out, 1, INT, MPI_PROC_NULL, 0, WORLD, e)
  call MPI_Sendrecv_replace(in, 3, MPI_DOUBLE_PRECISION, next, 12, previous, 12, WORLD, MPI_STATUS_IGNORE, e)
  call ring(12, 6)

  call MPI_Bcast(in, 3, INT, 1, WORLD, e); call did('Bcast', 3 * root, 3 - 3 * root)
  call MPI_Reduce(out, in, 3, INT, MPI_SUM, 1, WORLD, e); call did('Reduce', 3, 3 * root)
  call MPI_Gatherv(out, rank + 1, INT, in, counts, at, INT, 1, WORLD, e); call did('Gatherv', rank + 1, 10 * root)
  call MPI_Scatter(out, 2, INT, in, 2, INT, 1, WORLD, e); call did('Scatter', 8 * root, 2)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, INT, WORLD, e); call did('Allgather', 2, 8)
  call MPI_Alltoall(out, 2, INT, in, 2, INT, WORLD, e); call did('Alltoall', 8, 8)
  call MPI_Iallreduce(out, in, 3, INT, MPI_SUM, WORLD, requests(1), e); call did('Allreduce', 3, 3)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)

  call MPI_Cart_create(WORLD, 1, [4], [.true.], .false., comm, e); call did('MakeCommunicator', 0, 0)
  call MPI_Neighbor_alltoall(out, 3, INT, in, 3, INT, comm, e); call did('NeighborAlltoall', 6, 6)
  call MPI_Comm_free(comm, e)
  call MPI_Comm_idup(WORLD, comm, requests(1), e); call did('MakeCommunicator', 0, 0)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
  call exchange(comm, ieor(rank, 1), ieor(rank, 1), 1)
  call MPI_Comm_split(WORLD, rank / 2, -rank, half, e); call did('MakeCommunicator', 0, 0)
  call MPI_Intercomm_create(half, 0, WORLD, ior(ieor(rank, 2), 1), 8, inter, e)
  call exchange(inter, 1 - mod(rank, 2), ieor(rank, 2), 2)
  call exchange(half, mod(rank, 2), ieor(rank, 1), 3)

  call MPI_Win_create(in, 64_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, WORLD, window, e)
  call MPI_Win_fence(0, window, e)
  call MPI_Put(out, 1, INT, next, 0_MPI_ADDRESS_KIND, 1, INT, window, e)
  call MPI_Win_fence(0, window, e)
  call MPI_Win_free(window, e)
  call MPI_File_open(WORLD, 'data', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, e)
  call MPI_File_write_at_all(file, int(4 * rank, MPI_OFFSET_KIND), out, 1, INT, MPI_STATUS_IGNORE, e)
  call MPI_File_close(file, e)
  close (truth)
  call MPI_Finalize(e)

contains

  subroutine line(word, peer, tag, ints)
    character(*) :: word
    integer :: peer, tag, ints
    write (truth, '(a,3(1x,i0))') word, peer, tag, 4 * ints
  end subroutine

  subroutine ring(tag, ints)
    integer :: tag, ints
    call line('send', next, tag, ints); call line('receive', previous, tag, ints)
  end subroutine

  subroutine did(kind, sent, received)
    character(*) :: kind
    integer :: sent, received
    write (truth, '(2a,2(1x,i0))') 'collective ', kind, 4 * sent, 4 * received
  end subroutine

  ! Sends one message each way between two ranks of a communicator, and frees it.
  subroutine exchange(over, peer, world_peer, ints)
    HANDLE(MPI_Comm) :: over
    integer :: peer, world_peer, ints
    call MPI_Sendrecv(out, ints, INT, peer, 50, in, 64, INT, peer, 50, over, MPI_STATUS_IGNORE, e)
    call line('send', world_peer, 50, ints); call line('receive', world_peer, 50, ints)
    call MPI_Comm_free(over, e)
  end subroutine
end program
