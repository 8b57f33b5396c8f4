/* Reading the vocabulary from the files that came before tokenizer.json. */
#include "base/numbers.h"
#include "io/file.h"
#include "text/characters.h"
#include "text/spiece.h"
#include "text/tokenizer_loader.h"

static bool read_file(loader *l, const char *path, bool (*read)(loader *, str))
{
    str bytes;
    if (!path || !file_map(path, &bytes, l->err))
        return false;
    const bool ok = read(l, bytes) || FAIL_AT(l->err, "%s", path);
    file_unmap(&bytes);
    return ok;
}

/* Lines come without their trailing whitespace. */
static bool read_lines(loader *l, str text, bool (*read_line)(loader *, str))
{
    for (size_t number = 1; text.size > 0; number++)
        if (!read_line(l, without_trailing_whitespace(str_take_until(&text, '\n'))))
            return FAIL_AT(l->err, "line %zu", number);
    return true;
}

static bool read_token_line(loader *l, str line)
{
    return vocabulary_append(&l->t->vocabulary, line, l->err);
}

static bool read_tokens(loader *l, str text)
{
    return read_lines(l, text, read_token_line);
}

bool read_vocab_txt(loader *l, const char *path)
{
    return read_file(l, path, read_tokens);
}

static bool read_merge_line(loader *l, str line)
{
    return line.size == 0 || str_starts_with(line, "#version") ||
           bpe_add_merge_line(&l->t->bpe, &l->t->vocabulary, line, l->err);
}

static bool read_merges(loader *l, str text)
{
    if (text.size == 0)
        return FAIL(l->err, ERROR_FORMAT, "the file is empty");
    return read_lines(l, text, read_merge_line);
}

bool read_vocab_json_and_merges(loader *l, const char *path)
{
    const json *tokens = json_load(&l->memory, path, l->err);
    return tokens && (read_vocabulary_object(l, tokens) || FAIL_AT(l->err, "%s", path)) &&
           read_file(l, loader_path(l, "merges.txt"), read_merges);
}

static bool add_pieces(loader *l, const spiece_model *model, size_t first)
{
    tokenizer *t = l->t;
    for (size_t i = first; i < model->pieces.count; i++) {
        const spiece_piece *piece = &model->pieces.items[i];
        if (!unigram_add_piece(&t->unigram, &t->vocabulary, piece->text, piece->score, l->err))
            return false;
        const str kept = t->vocabulary.tokens.items[t->vocabulary.tokens.count - 1];
        if (piece->is_control && !array_push(&l->control_pieces, kept, l->err))
            return false;
    }
    return model->charsmap.size == 0 || charsmap_load(&t->normalizer.map, model->charsmap, l->err);
}

static bool read_albert_model(loader *l, str bytes)
{
    spiece_model model;
    const bool ok = spiece_parse(bytes, &model, l->err) && add_pieces(l, &model, 0);
    l->t->unknown_id = (int32_t)model.unknown_id;
    array_free(&model.pieces);
    return ok;
}

bool read_albert_spiece(loader *l, const char *path)
{
    return read_file(l, path, read_albert_model);
}

static bool add_role_piece(loader *l, token_role role)
{
    return unigram_add_piece(&l->t->unigram, &l->t->vocabulary, token_in_role(l, role), 0, l->err);
}

/* XLM-R has fairseq's ids: four special tokens where SentencePiece has three, and the mask last. */
static bool read_xlm_roberta_model(loader *l, str bytes)
{
    static const token_role first_roles[] = {ROLE_BOS, ROLE_PAD, ROLE_EOS, ROLE_UNK};
    l->t->unknown_id = COUNT_OF(first_roles) - 1;

    spiece_model model;
    bool ok = spiece_parse(bytes, &model, l->err) &&
              vocabulary_reserve(&l->t->vocabulary, model.pieces.count + 2, l->err);
    for (size_t i = 0; ok && i < COUNT_OF(first_roles); i++)
        ok = add_role_piece(l, first_roles[i]);
    ok = ok && add_pieces(l, &model, 3) && add_role_piece(l, ROLE_MASK);
    array_free(&model.pieces);
    return ok;
}

bool read_xlm_roberta_spiece(loader *l, const char *path)
{
    return read_file(l, path, read_xlm_roberta_model);
}
