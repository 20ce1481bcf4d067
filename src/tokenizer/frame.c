#include "tokenizer/frame.h"

#include <string.h>

#include "tokenizer/faults.h"

/* The count runs on past the room, and an unusable id becomes -1, for is_sound to find. */
static void add_slot(sw_frame *frame, sw_token slot)
{
    if (frame->count < SW_MAX_FRAME_SLOTS)
        frame->slots[frame->count] = slot;
    frame->count++;
}

static void insert(sw_frame *frame, int64_t id, uint8_t type)
{
    add_slot(frame, (sw_token){.id = id >= 0 && id < SW_MAX_VOCABULARY ? (int32_t)id : -1,
                               .type = type,
                               .inserted = true});
}

static int64_t id_at(const json_object *list, size_t place)
{
    const json_object *id =
        place < sw_json_length(list) ? json_object_array_get_idx(list, place) : NULL;

    return json_object_is_type(id, json_type_int) ? json_object_get_int64(id) : -1;
}

/* BERT: [CLS] A [SEP] B [SEP], of type 1 from B on. RoBERTa: <s> A </s></s> B </s>. */
static void make_usual(bool bert, int64_t cls, int64_t sep, sw_frame frames[2])
{
    insert(&frames[0], cls, 0);
    add_slot(&frames[0], (sw_token){.side = 0});
    insert(&frames[0], sep, 0);
    frames[1] = frames[0];
    if (!bert)
        insert(&frames[1], sep, 0);
    add_slot(&frames[1], (sw_token){.side = 1, .type = bert});
    insert(&frames[1], sep, bert);
}

static void read_template(const json_object *processor, const char *name, sw_frame *frame)
{
    const json_object *items = sw_json_get(processor, name);

    for (size_t i = 0; i < sw_json_length(items); i++) {
        const json_object *item = json_object_array_get_idx(items, i);
        const json_object *text = sw_json_get(item, "Sequence");
        const json_object *slot = text ? text : sw_json_get(item, "SpecialToken");
        const char *id = sw_json_get_string(slot, "id", "");
        const int64_t type = sw_json_get_integer(slot, "type_id", 0);
        const json_object *ids =
            sw_json_get(sw_json_get(sw_json_get(processor, "special_tokens"), id), "ids");

        if (type < 0 || type > UINT8_MAX || (!text && !ids))
            insert(frame, -1, 0);
        else if (text)
            add_slot(frame, (sw_token){.side = strcmp(id, "A") != 0, .type = (uint8_t)type});
        else
            for (size_t k = 0; k < sw_json_length(ids); k++)
                insert(frame, id_at(ids, k), (uint8_t)type);
    }
}

/* Whether it starts with the token that a classifier reads, and holds each text once, in order. */
static bool is_sound(const sw_frame *frame, size_t n_texts, size_t vocabulary_size)
{
    size_t seen = 0;

    if (frame->count > SW_MAX_FRAME_SLOTS || !frame->slots[0].inserted)
        return false;
    for (size_t i = 0; i < frame->count; i++) {
        const sw_token *slot = &frame->slots[i];

        if (slot->inserted ? slot->id < 0 || (size_t)slot->id >= vocabulary_size
                           : slot->side != seen++)
            return false;
    }
    return seen == n_texts;
}

shapwise_status sw_frames_read(const sw_recipe *recipe, const sw_added_tokens *added,
                               size_t vocabulary_size, sw_frame frames[2], shapwise_error *error)
{
    const json_object *processor = sw_json_get(recipe->pipeline, "post_processor");
    const char *type = sw_json_get_string(processor, "type", "none");

    if (sw_part_is(processor, "TemplateProcessing")) {
        read_template(processor, "single", &frames[0]);
        read_template(processor, "pair", &frames[1]);
    } else if (sw_part_is(processor, "BertProcessing") ||
               sw_part_is(processor, "RobertaProcessing")) {
        make_usual(sw_part_is(processor, "BertProcessing"), id_at(sw_json_get(processor, "cls"), 1),
                   id_at(sw_json_get(processor, "sep"), 1), frames);
    } else if (!processor && recipe->family != SW_FAMILY_OTHER) {
        make_usual(recipe->family == SW_FAMILY_BERT, added->roles[SW_ROLE_CLS],
                   added->roles[SW_ROLE_SEP], frames);
        if (!is_sound(&frames[0], 1, vocabulary_size))
            return sw_damaged(error, "its vocabulary lacks the tokens that open and close a text");
    }
    if (!is_sound(&frames[0], 1, vocabulary_size))
        return sw_unsupported(error, "post-processor, as it is set up,", type);
    if (!is_sound(&frames[1], 2, vocabulary_size))
        frames[1].count = 0;
    return SHAPWISE_OK;
}
