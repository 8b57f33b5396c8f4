#include "io/json.h"

#include <math.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "io/decimal.h"
#include "io/file.h"

/* jsmn only finds the tokens; the grammar between them is checked here. Its strict mode would
 * refuse NaN, and without parent links it takes quadratic time. */
#define JSMN_STATIC
#define JSMN_PARENT_LINKS
#include <jsmn.h>

typedef struct {
    arena *memory;
    str text;
    size_t at; /* everything before it has been accepted */
    const jsmntok_t *token, *last;
    error *err;
} builder;

static bool malformed(const builder *b, size_t at)
{
    if (at >= b->text.size)
        return FAIL(b->err, ERROR_FORMAT, "the JSON ends too early");
    return FAIL(b->err, ERROR_FORMAT, "invalid JSON at byte %zu", at);
}

static void skip_space(builder *b)
{
    while (b->at < b->text.size && b->text.data[b->at] && strchr(" \n\r\t", b->text.data[b->at]))
        b->at++;
}

static bool expect(builder *b, char mark)
{
    skip_space(b);
    if (b->at >= b->text.size || b->text.data[b->at] != mark)
        return malformed(b, b->at);
    b->at++;
    return true;
}

/* jsmn has checked that four hexadecimal digits follow each \u. */
static int32_t hex4(const char *digits)
{
    return (int32_t)strtol((char[]){digits[0], digits[1], digits[2], digits[3], 0}, nullptr, 16);
}

/* In place, as no escape is shorter than what it stands for. A lone surrogate becomes U+FFFD. */
static size_t unescape(char *s, size_t size)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    size_t out = 0;
    for (size_t in = 0; in < size; in++) {
        if (s[in] != '\\') {
            s[out++] = s[in];
        } else if (s[++in] != 'u') {
            s[out++] = meanings[strchr(letters, s[in]) - letters];
        } else {
            int32_t code = hex4(s + in + 1);
            in += 4;
            const bool more = in + 6 < size && s[in + 1] == '\\' && s[in + 2] == 'u';
            if (code >> 10 == 0x36 && more && hex4(s + in + 3) >> 10 == 0x37) {
                code = 0x10000 + ((code & 0x3FF) << 10) + (hex4(s + in + 3) & 0x3FF);
                in += 6;
            }
            out += (size_t)utf8proc_encode_char(code >> 11 == 0x1B ? 0xFFFD : code,
                                                (uint8_t *)s + out);
        }
    }
    s[out] = '\0';
    return out;
}

static bool type_literal(json *value)
{
    const str text = value->text;
    if (str_is(text, "null") || str_is(text, "true") || str_is(text, "false")) {
        value->type = text.data[0] == 'n' ? JSON_NULL : JSON_BOOL;
        return true;
    }
    value->type = JSON_NUMBER;
    if (strspn(text.data, "0123456789") == text.size)
        return true;
    char *end;
    decimal_parse(text.data, &end);
    return end == text.data + text.size;
}

static bool build(builder *b, json *value);

static bool build_container(builder *b, const jsmntok_t *token, json *value)
{
    const bool object = token->type == JSMN_OBJECT;
    json *items = arena_alloc(b->memory, (size_t)token->size, sizeof *items, b->err);
    if (!items || !expect(b, object ? '{' : '['))
        return false;
    *value = (json){object ? JSON_OBJECT : JSON_ARRAY, .count = (uint32_t)token->size, items};

    for (uint32_t i = 0; i < value->count; i++) {
        json key = {.type = JSON_STRING};
        if ((i > 0 && !expect(b, ',')) || (object && !(build(b, &key) && expect(b, ':'))))
            return false;
        if (key.type != JSON_STRING)
            return malformed(b, b->at - 1);
        if (!build(b, &items[i]))
            return false;
        items[i].key = key.text;
    }
    return expect(b, object ? '}' : ']');
}

static bool build(builder *b, json *value)
{
    skip_space(b);
    const jsmntok_t *token = b->token++;
    const bool quoted = token < b->last && token->type == JSMN_STRING;
    if (token >= b->last || (size_t)token->start != b->at + quoted)
        return malformed(b, b->at);
    if (token->type == JSMN_OBJECT || token->type == JSMN_ARRAY)
        return build_container(b, token, value);

    const str raw = str_slice(b->text, (size_t)token->start, (size_t)token->end);
    char *copy = arena_copy(b->memory, raw, b->err);
    if (!copy)
        return false;
    *value = (json){JSON_STRING, .text = {copy, quoted ? unescape(copy, raw.size) : raw.size}};
    if (!quoted && !type_literal(value))
        return malformed(b, b->at);
    b->at = (size_t)token->end + quoted;
    return true;
}

static bool may_start_value(str text, size_t at)
{
    return at == 0 || strchr(" \n\r\t[{,:", text.data[at - 1]);
}

/* Runs before jsmn, and bounds its tokens and its time. At each closing bracket jsmn climbs to the
 * opening one, so that must exist and the depth be small. It takes a quote or a bracket within a
 * literal for a letter, which would hide the brackets after it from this count. */
static bool survey(const builder *b, size_t *most_tokens)
{
    const str text = b->text;
    if (text.size > JSON_MAX_BYTES)
        return FAIL(b->err, ERROR_FORMAT, "the JSON is past the limit of %d MiB",
                    JSON_MAX_BYTES >> 20);
    *most_tokens = 1;
    for (size_t at = 0, depth = 0; at < text.size; at++) {
        const char c = text.data[at];
        const bool opens = c == '[' || c == '{', closes = c == ']' || c == '}';
        if ((closes && depth == 0) || ((opens || c == '"') && !may_start_value(text, at)))
            return malformed(b, at);
        if (c == '"')
            while (++at < text.size && text.data[at] != '"')
                at += text.data[at] == '\\';
        *most_tokens += opens || c == ',' || c == ':';
        depth = depth + opens - closes;
        if (depth > JSON_MAX_DEPTH)
            return FAIL(b->err, ERROR_FORMAT, "the JSON nests deeper than %d levels",
                        JSON_MAX_DEPTH);
        if (*most_tokens > JSON_MAX_VALUES)
            return FAIL(b->err, ERROR_FORMAT, "the JSON has more than the limit of %d values",
                        JSON_MAX_VALUES);
    }
    return true;
}

static bool build_document(builder *b, jsmntok_t *tokens, size_t capacity, json *root)
{
    jsmn_parser parser;
    jsmn_init(&parser);
    const int count = jsmn_parse(&parser, b->text.data, b->text.size, tokens, (unsigned)capacity);
    if (count < 0)
        return malformed(b, count == JSMN_ERROR_PART ? b->text.size : parser.pos);
    b->token = tokens;
    b->last = tokens + count;
    if (!build(b, root))
        return false;
    skip_space(b);
    return b->at == b->text.size || malformed(b, b->at);
}

const json *json_parse(arena *memory, str text, error *err)
{
    builder b = {memory, text, .err = err};
    if (str_starts_with(text, "\xEF\xBB\xBF"))
        b.text = str_slice(text, 3, text.size);
    size_t capacity;
    json *root = arena_alloc(memory, 1, sizeof *root, err);
    if (!root || !survey(&b, &capacity))
        return nullptr;
    jsmntok_t *tokens = malloc(capacity * sizeof *tokens);
    const bool ok = tokens ? build_document(&b, tokens, capacity, root) : FAIL_MEMORY(err);
    free(tokens);
    return ok ? root : nullptr;
}

const json *json_load(arena *memory, const char *path, error *err)
{
    str text;
    if (!file_map(path, &text, err))
        return nullptr;
    const json *root = json_parse(memory, text, err);
    if (!root)
        error_locate(err, "%s", path);
    file_unmap(&text);
    return root;
}

const json *json_get(const json *object, const char *key)
{
    for (size_t i = json_is(object, JSON_OBJECT) ? object->count : 0; i-- > 0;)
        if (str_is(object->items[i].key, key))
            return &object->items[i];
    return nullptr;
}

const json *json_at(const json *array, size_t index)
{
    return json_is(array, JSON_ARRAY) && index < array->count ? &array->items[index] : nullptr;
}

bool json_bool(const json *value, bool fallback)
{
    return json_is(value, JSON_BOOL) ? value->text.data[0] == 't' : fallback;
}

double json_number(const json *value, double fallback)
{
    return json_is(value, JSON_NUMBER) ? decimal_parse(value->text.data, nullptr) : fallback;
}

int64_t json_integer(const json *value, int64_t fallback)
{
    const double number = json_number(value, NAN);
    return fabs(number) <= 0x1p53 && number == floor(number) ? (int64_t)number : fallback;
}

const char *json_string(const json *value, const char *fallback)
{
    return json_is(value, JSON_STRING) ? value->text.data : fallback;
}

bool json_size(const json *object, const char *key, int64_t fallback, int64_t least, int64_t most,
               size_t *out, error *err)
{
    const json *value = json_get(object, key);
    const int64_t size = value ? json_integer(value, -1) : fallback;
    if (size < least || size > most)
        return FAIL(err, ERROR_FORMAT, "\"%s\" is %.40s, expected a whole number from %d to %d",
                    key,
                    !value             ? "missing"
                    : value->text.data ? value->text.data
                                       : "a collection",
                    (int)least, (int)most);
    *out = (size_t)size;
    return true;
}

const json *json_take_line(str *rest, const char *path, arena *memory, error *err)
{
    const char *end = rest->size > 0 ? memchr(rest->data, '\n', rest->size) : nullptr;
    if (!end) {
        error_set(err, ERROR_FORMAT, "%s has too few lines", path);
        return nullptr;
    }
    const size_t size = (size_t)(end - rest->data);
    const json *line = json_parse(memory, str_slice(*rest, 0, size), err);
    *rest = str_slice(*rest, size + 1, rest->size);
    if (!line)
        error_locate(err, "%s", path);
    return line;
}
