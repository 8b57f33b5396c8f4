#include "text/spiece.h"

#include "io/binary.h"

/* A tag is a field's number in sentencepiece_model.proto, and its wire type. */
enum { VARINT = 0, FIXED64 = 1, BYTES = 2, FIXED32 = 5 };
enum {
    MODEL_PIECE = 1 << 3 | BYTES,
    MODEL_TRAINER = 2 << 3 | BYTES,
    MODEL_NORMALIZER = 3 << 3 | BYTES,
    PIECE_TEXT = 1 << 3 | BYTES,
    PIECE_SCORE = 2 << 3 | FIXED32,
    PIECE_TYPE = 3 << 3 | VARINT,
    TRAINER_MODEL_TYPE = 3 << 3 | VARINT,
    TRAINER_BYTE_FALLBACK = 35 << 3 | VARINT,
    TRAINER_UNKNOWN_ID = 40 << 3 | VARINT,
    NORMALIZER_CHARSMAP = 2 << 3 | BYTES,
};
enum { TYPE_UNIGRAM = 1, TYPE_CONTROL = 3 };

typedef struct {
    uint64_t tag, number;
    str bytes;
} field;

static bool take_varint(str *message, uint64_t *value, error *err)
{
    *value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint64_t byte;
        if (!take_number(message, 1, &byte, err))
            return false;
        *value |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return FAIL(err, ERROR_FORMAT, "not a SentencePiece model: a number has over 64 bits");
}

static bool take_field(str *message, field *f, error *err)
{
    if (!take_varint(message, &f->tag, err))
        return false;
    switch (f->tag & 7) {
    case VARINT:
        return take_varint(message, &f->number, err);
    case BYTES:
        return take_varint(message, &f->number, err) &&
               take_bytes(message, f->number, &f->bytes, err);
    case FIXED32:
        return take_number(message, 4, &f->number, err);
    case FIXED64:
        return take_number(message, 8, &f->number, err);
    default:
        return FAIL(err, ERROR_FORMAT, "not a SentencePiece model: a field has an unknown type");
    }
}

typedef bool field_fn(const field *f, void *into, error *err);

static bool read_message(str message, field_fn *read_field, void *into, error *err)
{
    while (message.size > 0) {
        field f = {};
        if (!take_field(&message, &f, err) || !read_field(&f, into, err))
            return false;
    }
    return true;
}

static bool read_piece_field(const field *f, void *into, error *)
{
    spiece_piece *piece = into;
    if (f->tag == PIECE_TEXT)
        piece->text = f->bytes;
    if (f->tag == PIECE_TYPE)
        piece->is_control = f->number == TYPE_CONTROL;
    if (f->tag == PIECE_SCORE)
        memcpy(&piece->score, &(uint32_t){(uint32_t)f->number}, sizeof piece->score);
    return true;
}

static bool read_trainer_field(const field *f, void *into, error *err)
{
    spiece_model *model = into;
    if (f->tag == TRAINER_MODEL_TYPE && f->number != TYPE_UNIGRAM)
        return FAIL(err, ERROR_UNSUPPORTED, "model_type is %llu, and only 1 (Unigram) is supported",
                    (unsigned long long)f->number);
    if (f->tag == TRAINER_BYTE_FALLBACK && f->number)
        return FAIL(err, ERROR_UNSUPPORTED, "byte_fallback is not supported");
    if (f->tag == TRAINER_UNKNOWN_ID)
        model->unknown_id = f->number;
    return true;
}

static bool read_normalizer_field(const field *f, void *into, error *)
{
    spiece_model *model = into;
    if (!model->charsmap.data)
        model->charsmap = str_of("");
    if (f->tag == NORMALIZER_CHARSMAP)
        model->charsmap = f->bytes;
    return true;
}

static bool read_model_field(const field *f, void *into, error *err)
{
    spiece_model *model = into;
    spiece_piece piece = {.text = str_of("")};
    switch (f->tag) {
    case MODEL_PIECE:
        return read_message(f->bytes, read_piece_field, &piece, err) &&
               array_push(&model->pieces, piece, err);
    case MODEL_TRAINER:
        return read_message(f->bytes, read_trainer_field, model, err);
    case MODEL_NORMALIZER:
        return read_message(f->bytes, read_normalizer_field, model, err);
    default:
        return true;
    }
}

bool spiece_parse(str bytes, spiece_model *model, error *err)
{
    *model = (spiece_model){};
    if (!read_message(bytes, read_model_field, model, err))
        return false;
    /* The normalizer comes last, so this catches a file that was cut between two pieces. */
    if (!model->charsmap.data)
        return FAIL(err, ERROR_FORMAT, "cut short, or not a SentencePiece model: no normalizer");
    return model->unknown_id < model->pieces.count ||
           FAIL(err, ERROR_FORMAT, "unk_id is not the id of a piece");
}
