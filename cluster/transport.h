/* The little that the program needs of MPI. It is a module of its own, which is loaded only under a
 * launcher, so the program starts where there is no MPI. An error in MPI ends every rank. */
#pragma once

#include <stddef.h>

#define TRANSPORT_MODULE "buckler-mpi.so"
#define TRANSPORT_SYMBOL "buckler_transport_1" /* a change to `transport` is a new number */

enum { ANY_RANK = -1 };

typedef struct {
    int rank, tag;
    int size; /* in bytes */
} envelope;

/* All on the thread that called `start`. Only that and `stop` wait for other ranks. */
typedef struct {
    void (*start)(int *rank, int *count);
    void (*stop)(void);
    void (*abort)(int status);

    /* One message at a time. Its bytes must stay until it has gone. */
    void (*begin_sending)(envelope to, const void *bytes);
    bool (*has_gone)(void);

    /* Looks for a message with that rank and tag, and completes the envelope. */
    bool (*has_come)(envelope *from);
    void (*receive)(envelope from, void *bytes);
} transport;
