#include "tests/support/weights.h"

#include "tests/support/testing.h"

void put_bytes(buffer *out, str bytes)
{
    error err;
    assert_ok(buffer_append(out, bytes, &err));
}

void put_number(buffer *out, uint64_t number, size_t size)
{
    put_bytes(out, (str){(const char *)&number, size});
}

buffer safetensors_bytes(const char *header, str data)
{
    buffer file = {};
    put_number(&file, strlen(header), 8);
    put_bytes(&file, str_of(header));
    put_bytes(&file, data);
    return file;
}
