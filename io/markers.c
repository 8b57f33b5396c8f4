#include "io/markers.h"

typedef struct {
    buffer *text;
    size_t read, written;
} rewriter;

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\n';
}

/* The size of the [[word]] at `at`, or 0. In [[[word]]], the outer pair is the text's own. */
static size_t marker_size(const buffer *text, size_t at)
{
    const str rest = str_slice(buffer_str(text), at, text->count);
    if (rest.size < 2 || rest.data[0] != '[' || rest.data[1] != '[')
        return 0;
    size_t end = 2;
    while (end < rest.size && rest.data[end] != '[' && rest.data[end] != ']' &&
           !is_space(rest.data[end]))
        end++;
    return end > 2 && str_starts_with(str_slice(rest, end, rest.size), "]]") ? end + 2 : 0;
}

/* The end of the markers that follow `at` with only spaces between, and how many they are. */
static size_t run_end(const buffer *text, size_t at, size_t *markers)
{
    for (*markers = 0; at < text->count;) {
        const size_t size = marker_size(text, at);
        if (size == 0 && !is_space(text->items[at]))
            break;
        *markers += size > 0;
        at += size > 0 ? size : 1;
    }
    return at;
}

static void copy(rewriter *w, size_t size)
{
    memmove(w->text->items + w->written, w->text->items + w->read, size);
    w->read += size;
    w->written += size;
}

/* Copies the spaces before the run's next marker, and gives that marker. */
static str reach_marker(rewriter *w)
{
    while (is_space(w->text->items[w->read]))
        copy(w, 1);
    return (str){w->text->items + w->read, marker_size(w->text, w->read)};
}

static void copy_marked(rewriter *w, str marker, bool with_brackets)
{
    const size_t brackets = with_brackets ? 0 : 2;
    w->read += brackets;
    copy(w, marker.size - 2 * brackets);
    w->read += brackets;
}

/* Copies what is left of the run, without its markers, and then one byte more. */
static void finish_run(rewriter *w, size_t markers, size_t end)
{
    for (; markers > 0; markers--)
        copy_marked(w, reach_marker(w), false);
    copy(w, end - w->read + (end < w->text->count));
}

/* The next marker from *at on, which moves past it; empty if there is none. */
static str next_marker(const buffer *text, size_t *at)
{
    size_t size = 0;
    while (*at < text->count && (size = marker_size(text, *at)) == 0)
        ++*at;
    *at += size;
    return str_slice(buffer_str(text), *at - size, *at);
}

static bool same_markers(const buffer *a, const buffer *b)
{
    for (size_t i = 0, j = 0; i < a->count || j < b->count;)
        if (!str_equal(next_marker(a, &i), next_marker(b, &j)))
            return false;
    return true;
}

/* Outside the markers the texts are alike, so they are walked in step: a run, a byte, a run. */
void strip_markers(buffer *original, buffer *perturbed)
{
    if (same_markers(original, perturbed))
        return; /* written without markers */
    rewriter a = {.text = original}, b = {.text = perturbed};
    while (a.read < original->count || b.read < perturbed->count) {
        size_t a_markers, b_markers;
        const size_t a_end = run_end(original, a.read, &a_markers);
        const size_t b_end = run_end(perturbed, b.read, &b_markers);
        /* Where a word was split or dropped the markers do not pair up, and all go. */
        for (; a_markers == b_markers && a_markers > 0; a_markers--, b_markers--) {
            const str a_word = reach_marker(&a), b_word = reach_marker(&b);
            const bool unchanged = str_equal(a_word, b_word);
            copy_marked(&a, a_word, unchanged);
            copy_marked(&b, b_word, unchanged);
        }
        finish_run(&a, a_markers, a_end);
        finish_run(&b, b_markers, b_end);
    }
    original->count = a.written;
    perturbed->count = b.written;
}
