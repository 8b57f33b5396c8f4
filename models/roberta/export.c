#include "models/roberta/export.h"

#include "io/cell.h"
#include "io/file.h"
#include "io/json_write.h"
#include "io/model_files.h"
#include "models/class_names.h"

bool export_config(const encoder_config *c, const char *const *class_names, size_t classes,
                   const char *folder, error *err)
{
    static const char outdated[] =
        "architectures,problem_type,id2label,label2id,num_labels,_num_labels,"
        "dtype,torch_dtype,finetuning_task,_name_or_path";
    buffer text = {};
    bool ok = buffer_format(&text, err, "{\n  \"architectures\": [\"%sFor%s\"]", c->class_name,
                            class_names ? "SequenceClassification" : "MaskedLM");
    JSON_EACH (member, c->root)
        ok = ok && (cell_listed(member->key, outdated) ||
                    (buffer_format(&text, err, ",\n  ") && json_write_member(&text, member, err)));
    if (class_names)
        ok = ok &&
             buffer_format(&text, err, ",\n  \"problem_type\": \"single_label_classification\"") &&
             class_names_write(&text, class_names, classes, err);
    ok = ok && buffer_format(&text, err, "\n}\n") &&
         file_write_in(folder, "config.json", buffer_str(&text), err);
    array_free(&text);
    return ok;
}

static bool copy_if_held(const char *source, const char *folder, const char *file, arena *memory,
                         error *err)
{
    if (!file || !folder_holds(source, file))
        return true;
    const char *from = arena_format(memory, err, "%s/%s", source, file);
    str bytes = {};
    const bool ok = from && file_map(from, &bytes, err) && file_write_in(folder, file, bytes, err);
    file_unmap(&bytes);
    return ok;
}

bool export_tokenizer(const char *source, const char *folder, error *err)
{
    static const char *const settings[] = {"tokenizer_config.json", "special_tokens_map.json",
                                           "added_tokens.json", nullptr};
    arena memory = {};
    bool ok = true;
    for (const char *const *file = settings; ok && *file; file++)
        ok = copy_if_held(source, folder, *file, &memory, err);
    for (const char *const *file = VOCABULARY_FILES; ok && *file; file++)
        ok = copy_if_held(source, folder, *file, &memory, err) &&
             copy_if_held(source, folder, vocabulary_companion(*file), &memory, err);
    arena_free(&memory);
    return ok;
}
