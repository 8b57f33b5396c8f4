#include "io/pickle.h"

#include "base/array.h"
#include "base/numbers.h"
#include "io/binary.h"

/* The opcodes that a state dictionary needs, under their names in Python's pickletools. */
enum {
    OP_MARK = '(',
    OP_EMPTY_TUPLE = ')',
    OP_STOP = '.',
    OP_BINFLOAT = 'G',
    OP_BININT = 'J',
    OP_BININT1 = 'K',
    OP_BININT2 = 'M',
    OP_NONE = 'N',
    OP_BINPERSID = 'Q',
    OP_REDUCE = 'R',
    OP_BINSTRING = 'T',
    OP_SHORT_BINSTRING = 'U',
    OP_BINUNICODE = 'X',
    OP_EMPTY_LIST = ']',
    OP_APPEND = 'a',
    OP_BUILD = 'b',
    OP_GLOBAL = 'c',
    OP_APPENDS = 'e',
    OP_BINGET = 'h',
    OP_LONG_BINGET = 'j',
    OP_BINPUT = 'q',
    OP_LONG_BINPUT = 'r',
    OP_SETITEM = 's',
    OP_TUPLE = 't',
    OP_SETITEMS = 'u',
    OP_EMPTY_DICT = '}',
    OP_PROTO = 0x80,
    OP_TUPLE1 = 0x85,
    OP_TUPLE2 = 0x86,
    OP_TUPLE3 = 0x87,
    OP_NEWTRUE = 0x88,
    OP_NEWFALSE = 0x89,
    OP_LONG1 = 0x8A,
    OP_SHORT_BINUNICODE = 0x8C,
    OP_STACK_GLOBAL = 0x93,
    OP_MEMOIZE = 0x94,
    OP_FRAME = 0x95,
};

static const char ORDERED_DICT[] = "collections.OrderedDict";

typedef struct {
    str rest;
    bool (*allowed)(str global);
    arena *memory;
    ARRAY(pickle *) stack, memo;
    ARRAY(size_t) marks; /* heights of the stack */
    error *err;
} machine;

static bool damaged(const machine *m, const char *what)
{
    return FAIL(m->err, ERROR_FORMAT, "the pickle is damaged: %s", what);
}

/* ---- The stack ---- */

static bool push_shared(machine *m, pickle *value)
{
    if (m->stack.count == PICKLE_MAX_STACK)
        return FAIL(m->err, ERROR_UNSUPPORTED, "the pickle stacks more than %d values",
                    PICKLE_MAX_STACK);
    return array_push(&m->stack, value, m->err);
}

static bool push(machine *m, pickle value)
{
    pickle *copy = arena_alloc(m->memory, 1, sizeof *copy, m->err);
    if (!copy)
        return false;
    *copy = value;
    return push_shared(m, copy);
}

static bool require_values(const machine *m, size_t count)
{
    const size_t floor = m->marks.count > 0 ? m->marks.items[m->marks.count - 1] : 0;
    return m->stack.count - floor >= count || damaged(m, "too few values for an opcode");
}

/* Takes the top values off the stack. They stay valid until the next push. */
static pickle **pop(machine *m, size_t count)
{
    if (!require_values(m, count))
        return nullptr;
    m->stack.count -= count;
    return m->stack.items + m->stack.count;
}

/* Removes the last mark, and counts the values above it. */
static bool pop_mark(machine *m, size_t *count)
{
    if (m->marks.count == 0)
        return damaged(m, "a mark is missing");
    *count = m->stack.count - m->marks.items[--m->marks.count];
    return true;
}

/* ---- Scalars ---- */

static bool push_integer(machine *m, int64_t integer)
{
    return push(m, (pickle){PICKLE_INTEGER, .integer = integer});
}

static bool read_unsigned(machine *m, size_t size)
{
    uint64_t number;
    return take_number(&m->rest, size, &number, m->err) && push_integer(m, (int64_t)number);
}

/* Two's complement, in any number of bytes. */
static bool push_signed(machine *m, str bytes)
{
    if (bytes.size > sizeof(int64_t))
        return push(m, (pickle){PICKLE_NUMBER, .text = bytes});
    const uint64_t sign = bytes.size > 0 ? 1ull << (8 * bytes.size - 1) : 0;
    return push_integer(m, (int64_t)((number_at(bytes, 0, bytes.size) ^ sign) - sign));
}

static bool read_string(machine *m, size_t count_size)
{
    str text;
    return take_counted(&m->rest, count_size, &text, m->err) &&
           push(m, (pickle){PICKLE_STRING, .text = text});
}

/* ---- Containers ---- */

static bool extend(machine *m, pickle *container, pickle *const *items, size_t count)
{
    if (container->count + count > container->capacity) {
        container->capacity = 2 * container->count + count;
        pickle **grown = arena_alloc(m->memory, container->capacity, sizeof *grown, m->err);
        if (!grown)
            return false;
        for (size_t i = 0; i < container->count; i++)
            grown[i] = container->items[i];
        container->items = grown;
    }
    for (size_t i = 0; i < count; i++)
        container->items[container->count++] = items[i];
    return true;
}

static bool make_tuple(machine *m, size_t count)
{
    pickle tuple = {.kind = PICKLE_SEQUENCE};
    pickle **items = pop(m, count);
    return items && extend(m, &tuple, items, count) && push(m, tuple);
}

/* Moves the top values into the container that lies under them. */
static bool fill(machine *m, pickle_kind kind, size_t count)
{
    pickle **items = require_values(m, count + 1) ? pop(m, count) : nullptr;
    if (!items)
        return false;
    if (items[-1]->kind != kind || (kind == PICKLE_DICT && count % 2 != 0))
        return damaged(m, "items do not fit their container");
    return extend(m, items[-1], items, count);
}

/* ---- Globals and calls ---- */

static bool push_global(machine *m, str module, str name)
{
    enum { LONGEST = 100 };
    module.size = min_size(module.size, LONGEST);
    name.size = min_size(name.size, LONGEST);
    const char *global =
        arena_format(m->memory, m->err, "%.*s.%.*s", STR_ARGS(module), STR_ARGS(name));
    if (!global)
        return false;
    if (strcmp(global, ORDERED_DICT) != 0 && !m->allowed(str_of(global)))
        return FAIL(m->err, ERROR_UNSUPPORTED,
                    "the pickle refers to %s, but may hold only tensors, as a state_dict does",
                    global);
    return push(m, (pickle){PICKLE_GLOBAL, .text = str_of(global)});
}

static bool take_line(machine *m, str *line)
{
    const char *end = memchr(m->rest.data, '\n', m->rest.size);
    str newline;
    return take_bytes(&m->rest, end ? (size_t)(end - m->rest.data) : m->rest.size, line, m->err) &&
           take_bytes(&m->rest, 1, &newline, m->err);
}

static bool read_global(machine *m)
{
    str module, name;
    return take_line(m, &module) && take_line(m, &name) && push_global(m, module, name);
}

static bool stack_global(machine *m)
{
    pickle **parts = pop(m, 2);
    if (parts && (parts[0]->kind != PICKLE_STRING || parts[1]->kind != PICKLE_STRING))
        return damaged(m, "the name of a global is not a string");
    return parts && push_global(m, parts[0]->text, parts[1]->text);
}

static bool push_with_items(machine *m, pickle value, const pickle *tuple)
{
    if (tuple->kind != PICKLE_SEQUENCE)
        return damaged(m, "a tuple is missing");
    value.items = tuple->items;
    value.count = tuple->count;
    return push(m, value);
}

static bool record_call(machine *m)
{
    pickle **call = pop(m, 2);
    if (!call)
        return false;
    if (call[0]->kind != PICKLE_GLOBAL)
        return damaged(m, "a call lacks its function");
    if (str_is(call[0]->text, ORDERED_DICT) && call[1]->count == 0)
        return push(m, (pickle){.kind = PICKLE_DICT});
    return push_with_items(m, (pickle){PICKLE_CALL, .text = call[0]->text}, call[1]);
}

static bool record_persistent_id(machine *m)
{
    pickle **id = pop(m, 1);
    return id && push_with_items(m, (pickle){.kind = PICKLE_PERSISTENT}, *id);
}

/* ---- The memo ---- */

static bool remember(machine *m, uint64_t index)
{
    if (index >= PICKLE_MAX_OPCODES)
        return damaged(m, "a memo index is out of range");
    while (m->memo.count <= index)
        if (!array_push(&m->memo, nullptr, m->err))
            return false;
    if (!require_values(m, 1))
        return false;
    m->memo.items[index] = m->stack.items[m->stack.count - 1];
    return true;
}

static bool recall(machine *m, uint64_t index)
{
    if (index >= m->memo.count || !m->memo.items[index])
        return damaged(m, "it refers to a value that it has not stored");
    return push_shared(m, m->memo.items[index]);
}

/* ---- Opcodes ---- */

static bool step(machine *m, uint64_t opcode)
{
    str bytes;
    uint64_t index;
    size_t count;
    switch (opcode) {
    case OP_PROTO:
    case OP_FRAME:
        return take_bytes(&m->rest, opcode == OP_PROTO ? 1 : 8, &bytes, m->err);
    case OP_NONE:
        return push(m, (pickle){.kind = PICKLE_NONE});
    case OP_NEWTRUE:
    case OP_NEWFALSE:
        return push_integer(m, opcode == OP_NEWTRUE);
    case OP_BININT1:
    case OP_BININT2:
        return read_unsigned(m, opcode == OP_BININT1 ? 1 : 2);
    case OP_BININT:
        return take_bytes(&m->rest, 4, &bytes, m->err) && push_signed(m, bytes);
    case OP_LONG1:
        return take_counted(&m->rest, 1, &bytes, m->err) && push_signed(m, bytes);
    case OP_BINFLOAT:
        return take_bytes(&m->rest, 8, &bytes, m->err) &&
               push(m, (pickle){PICKLE_NUMBER, .text = bytes});
    case OP_SHORT_BINSTRING:
    case OP_SHORT_BINUNICODE:
        return read_string(m, 1);
    case OP_BINSTRING:
    case OP_BINUNICODE:
        return read_string(m, 4);
    case OP_MARK:
        return array_push(&m->marks, m->stack.count, m->err);
    case OP_EMPTY_TUPLE:
    case OP_EMPTY_LIST:
        return make_tuple(m, 0);
    case OP_TUPLE1:
    case OP_TUPLE2:
    case OP_TUPLE3:
        return make_tuple(m, opcode - OP_TUPLE1 + 1);
    case OP_TUPLE:
        return pop_mark(m, &count) && make_tuple(m, count);
    case OP_APPEND:
        return fill(m, PICKLE_SEQUENCE, 1);
    case OP_APPENDS:
        return pop_mark(m, &count) && fill(m, PICKLE_SEQUENCE, count);
    case OP_EMPTY_DICT:
        return push(m, (pickle){.kind = PICKLE_DICT});
    case OP_SETITEM:
        return fill(m, PICKLE_DICT, 2);
    case OP_SETITEMS:
        return pop_mark(m, &count) && fill(m, PICKLE_DICT, count);
    case OP_GLOBAL:
        return read_global(m);
    case OP_STACK_GLOBAL:
        return stack_global(m);
    case OP_REDUCE:
        return record_call(m);
    case OP_BINPERSID:
        return record_persistent_id(m);
    case OP_BUILD: /* an object's attributes, such as _metadata, are of no use here */
        return pop(m, 1) != nullptr;
    case OP_MEMOIZE:
        return remember(m, m->memo.count);
    case OP_BINPUT:
    case OP_LONG_BINPUT:
        return take_number(&m->rest, opcode == OP_BINPUT ? 1 : 4, &index, m->err) &&
               remember(m, index);
    case OP_BINGET:
    case OP_LONG_BINGET:
        return take_number(&m->rest, opcode == OP_BINGET ? 1 : 4, &index, m->err) &&
               recall(m, index);
    default:
        return FAIL(m->err, ERROR_UNSUPPORTED,
                    "the pickle has opcode 0x%02x, which no state_dict needs", (unsigned)opcode);
    }
}

static bool run(machine *m)
{
    for (size_t i = 0; i < PICKLE_MAX_OPCODES; i++) {
        uint64_t opcode;
        if (!take_number(&m->rest, 1, &opcode, m->err))
            return false;
        if (opcode == OP_STOP)
            return m->stack.count == 1 || damaged(m, "it does not end with one value");
        if (!step(m, opcode))
            return false;
    }
    return FAIL(m->err, ERROR_UNSUPPORTED, "the pickle has more than %d opcodes",
                PICKLE_MAX_OPCODES);
}

const pickle *pickle_read(str *rest, bool (*allowed)(str global), arena *memory, error *err)
{
    machine m = {*rest, allowed, memory, .err = err};
    const pickle *value = array_reserve(&m.stack, 1, err) && run(&m) ? m.stack.items[0] : nullptr;
    *rest = m.rest;
    array_free(&m.stack);
    array_free(&m.memo);
    array_free(&m.marks);
    return value;
}
