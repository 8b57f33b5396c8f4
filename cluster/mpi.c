#include <mpi.h>

#include "cluster/transport.h"

static MPI_Request sending;

static void start(int *rank, int *count)
{
    int granted;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, count);
}

static void stop(void)
{
    MPI_Finalize();
}

static void abort_all(int status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
}

static void begin_sending(envelope to, const void *bytes)
{
    MPI_Isend(bytes, to.size, MPI_BYTE, to.rank, to.tag, MPI_COMM_WORLD, &sending);
}

static bool has_gone(void)
{
    int gone;
    MPI_Test(&sending, &gone, MPI_STATUS_IGNORE);
    return gone;
}

static bool has_come(envelope *from)
{
    int found;
    MPI_Status status;
    MPI_Iprobe(from->rank == ANY_RANK ? MPI_ANY_SOURCE : from->rank, from->tag, MPI_COMM_WORLD,
               &found, &status);
    if (found) {
        from->rank = status.MPI_SOURCE;
        MPI_Get_count(&status, MPI_BYTE, &from->size);
    }
    return found;
}

static void receive(envelope from, void *bytes)
{
    MPI_Recv(bytes, from.size, MPI_BYTE, from.rank, from.tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

[[gnu::visibility("default")]] const transport exported __asm__(TRANSPORT_SYMBOL) = {
    start, stop, abort_all, begin_sending, has_gone, has_come, receive,
};
