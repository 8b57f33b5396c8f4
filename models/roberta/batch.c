#include "models/roberta/batch.h"

#include "base/numbers.h"

/* The distinct rows at each position form a chain, which is short, as a batch has few sequences. */
typedef struct {
    int32_t *newest; /* [positions] */
    int32_t *older;  /* [distinct] */
    bool searched;
} chains;

static size_t distinct_row(batch *b, const chains *c, int32_t id, int32_t position, int32_t type)
{
    for (int32_t row = c->newest[position]; c->searched && row >= 0; row = c->older[row])
        if (b->ids[row] == id && b->types[row] == type)
            return (size_t)row;
    b->ids[b->distinct] = id;
    b->positions[b->distinct] = position;
    b->types[b->distinct] = type;
    c->older[b->distinct] = c->newest[position];
    c->newest[position] = (int32_t)b->distinct;
    return b->distinct++;
}

bool batch_build(pass *p, const encoder *e, const sequence *sequences, size_t count, batch *b)
{
    *b = (batch){};
    for (size_t s = 0; s < count; s++)
        b->tokens += sequences[s].count;
    size_t *starts = pass_alloc(p, count + 1, sizeof *starts);
    const size_t *counting = pass_count_up(p, count + 1);
    b->read_rows = pass_alloc(p, count, sizeof *b->read_rows);
    b->ids = pass_alloc(p, b->tokens, sizeof *b->ids);
    b->positions = pass_alloc(p, b->tokens, sizeof *b->positions);
    b->types = pass_alloc(p, b->tokens, sizeof *b->types);
    b->distinct_row = pass_alloc(p, b->tokens, sizeof *b->distinct_row);
    const chains c = {pass_alloc(p, e->config.positions, sizeof *c.newest),
                      pass_alloc(p, b->tokens, sizeof *c.older), !p->recording};
    if (p->failed)
        return false;
    memset(c.newest, -1, e->config.positions * sizeof *c.newest);

    /* RoBERTa's pad token has a position of its own and is not counted. Elsewhere this is -1. */
    const int32_t pad = (int32_t)e->config.first_position - 1;
    starts[0] = 0;
    for (size_t s = 0; s < count; s++) {
        int32_t next = pad + 1;
        for (size_t i = 0; i < sequences[s].count; i++) {
            const int32_t id = sequences[s].ids[i];
            const int32_t type = i + sequences[s].typed >= sequences[s].count;
            b->distinct_row[starts[s] + i] =
                distinct_row(b, &c, id, id == pad ? pad : next++, type);
        }
        b->read_rows[s] = starts[s] + sequences[s].read_at;
        starts[s + 1] = starts[s] + sequences[s].count;
    }
    if (b->distinct == b->tokens)
        b->distinct_row = nullptr;
    b->sequences = (packing){starts, count};
    b->reads = (packing){counting, count};
    return true;
}
