/*
 * Each key's images are followed in the order in which they were logged. An insert over a row that is known
 * to exist gets that row as its before image. A key that begins with an insert and ends deleted is deleted
 * once more, as it may have existed before.
 *
 * That order is wrong where a trigger of the application's changes the row again before dpr's has logged it.
 * Where that may have happened, the key's row at the end of the range is worked out from the table:
 *
 *     the row then = the row now - the later after images + the later before images
 */
#include "engine/capture/change_replaced.h"

#include "base/sorter.h"
#include "engine/capture/change_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef enum DoubtPart {
    DOUBT_FIRST = 1, /* the key's first image */
    DOUBT_RESTORED,  /* the same, where the only doubt is whether the row that was put back still exists */
    DOUBT_LAST,      /* its last one, which is a plus if the log says that the row exists */
    DOUBT_LATER      /* the present row, or an image of a later change */
} DoubtPart;

/* Precedes each image in a sorter. */
typedef struct ImageHeader {
    size_t key_size;
    uint64_t row; /* a hash */
    Sign sign;
    DoubtPart part;
} ImageHeader;

/* An image that outlives its record. */
typedef struct KeptImage {
    ImageHeader header;
    Buffer packed; /* empty where there is none */
} KeptImage;

typedef struct Replacements {
    const ChangeRequest *request;
    ImageVisitor *visit;
    void *context;
    NetRules rules;
    Sorter *images;
    Sorter *doubts;
    bool has_doubts;
    int64_t last_logged;
    Buffer sort_key;
    Buffer record;
    Value *values;

    /* The key that is being followed. */
    Buffer key;
    KeptImage first;
    KeptImage last;
    bool saw_minus;
    bool is_doubtful;
    bool is_restored; /* its last image is an insert of its first row */

    /* Of a doubtful key. Its corrections sort after all that was logged for it. */
    bool is_settling;
    KeptImage summed; /* the image whose signs are being added up */
    int64_t sum;
    KeptImage found; /* its row at the end of the range */
    bool changed_later;
} Replacements;

/* Starts a sort key. In a key, a whole real equals its integer. False where the key has a NULL. */
static bool pack_key(Replacements *r, const Value *row)
{
    for (size_t i = 0; i < r->rules.width; i++) {
        const bool is_whole =
            row[i].class == VALUE_REAL && row[i].real == floor(row[i].real) && fabs(row[i].real) < 0x1p63;
        r->values[i] = is_whole ? value_integer((int64_t)row[i].real) : row[i];
    }
    buffer_truncate(&r->sort_key, 0);
    return net_key(r->rules, r->values, r->request->mapping->from_types, &r->sort_key);
}

/* Makes the record of an image whose key has just been packed. */
static ImageHeader pack_record(Replacements *r, const Image *image, DoubtPart part)
{
    ImageHeader header;
    memset(&header, 0, sizeof header);
    buffer_truncate(&r->record, 0);
    buffer_append(&r->record, &header, sizeof header);
    image_pack(&r->record, image, 0);
    const size_t row_at = r->record.size;
    values_pack(&r->record, image->row, r->rules.width);
    header.key_size = r->sort_key.size;
    header.row = XXH3_64bits(r->record.data + row_at, r->record.size - row_at);
    header.sign = image->sign;
    header.part = part;
    memcpy(r->record.data, &header, sizeof header);
    return header;
}

static bool add_record(Replacements *r, Sorter *sorter, Error *error)
{
    return sorter_add(sorter, (Record){r->sort_key.data, r->sort_key.size},
                      (Record){r->record.data, r->record.size}, error);
}

static bool add_image(void *context, const Image *image, Error *error)
{
    Replacements *r = context;
    r->last_logged = image->logged > r->last_logged ? image->logged : r->last_logged;
    if (!r->visit(r->context, image, error))
        return false;
    if (image_is_marker(image) || !pack_key(r, image->row))
        return true;
    pack_record(r, image, DOUBT_LAST);
    image_pack_order(&r->sort_key, image);
    return add_record(r, r->images, error);
}

static void keep(KeptImage *kept, const KeptImage *image)
{
    kept->header = image->header;
    buffer_truncate(&kept->packed, 0);
    buffer_append(&kept->packed, image->packed.data, image->packed.size);
}

static bool exists(const KeptImage *image)
{
    return image->packed.size > 0 && image->header.sign == PLUS;
}

/* Visits the image once more, as a delete or an insert at the position of `at`. */
static bool correct(Replacements *r, const KeptImage *image, Sign sign, const KeptImage *at, Error *error)
{
    Image correction = image_unpack(at->packed.data, r->values, 0);
    correction.row = image_unpack(image->packed.data, r->values, r->rules.width).row;
    correction.logged += r->is_settling;
    correction.is_guess = image == at && sign == MINUS && exists(&r->first) && !r->is_settling;
    correction.sign = sign;
    correction.operation = sign == PLUS ? OPERATION_INSERT : OPERATION_DELETE;
    return r->visit(r->context, &correction, error);
}

/* Gives each record to `take`, and calls `finish` after the last one of each key. */
static bool each_key(Replacements *r, Sorter *sorter,
                     bool (*take)(Replacements *, const KeptImage *, Error *),
                     bool (*finish)(Replacements *, Error *), Error *error)
{
    buffer_truncate(&r->key, 0);
    for (Record key, record;;) {
        KeptImage image = {0};
        if (!sorter_next(sorter, &key, &record, error))
            return false;
        if (key.data) {
            memcpy(&image.header, record.data, sizeof image.header);
            image.packed = (Buffer){.data = (char *)record.data + sizeof image.header,
                                    .size = record.size - sizeof image.header};
        }
        if (!key.data || record_compare((Record){key.data, image.header.key_size},
                                        (Record){buffer_text(&r->key), r->key.size}) != 0) {
            if (r->first.packed.size > 0 && !finish(r, error))
                return false;
            KeptImage *const kept[] = {&r->first, &r->last, &r->summed, &r->found};
            for (size_t i = 0; i < COUNT_OF(kept); i++)
                buffer_truncate(&kept[i]->packed, 0);
            r->saw_minus = r->is_doubtful = r->changed_later = false;
            r->sum = 0;
            if (!key.data)
                return true;
            buffer_truncate(&r->key, 0);
            buffer_append(&r->key, key.data, image.header.key_size);
        }
        if (!take(r, &image, error))
            return false;
    }
}

/* ---- Following the log. After each image, the key's sum is minus its first row plus its last one. ---- */

static bool follow_image(Replacements *r, const KeptImage *image, Error *error)
{
    const bool is_first = r->first.packed.size == 0;
    const bool is_minus = image->header.sign == MINUS;
    const bool fits = is_first || (is_minus ? exists(&r->last) && r->last.header.row == image->header.row
                                            : !exists(&r->last));
    if (!fits && ((exists(&r->last) && !correct(r, &r->last, MINUS, image, error)) ||
                  (is_minus && !correct(r, image, PLUS, image, error))))
        return false;
    r->saw_minus = r->saw_minus || is_minus;
    r->is_doubtful =
        r->is_doubtful || (!fits && (r->saw_minus || r->request->table->table->triggers.count > 0));
    r->is_restored = !is_first && !is_minus && !exists(&r->first) &&
                     r->first.header.row == image->header.row &&
                     image_unpack(image->packed.data, r->values, 0).logged !=
                         image_unpack(r->last.packed.data, r->values, 0).logged;
    if (is_first)
        keep(&r->first, image);
    keep(&r->last, image);
    return true;
}

static bool add_doubt(Replacements *r, const KeptImage *image, DoubtPart part, Error *error)
{
    ImageHeader header = image->header;
    header.part = part;
    buffer_truncate(&r->sort_key, 0);
    buffer_append(&r->sort_key, r->key.data, r->key.size);
    buffer_add_char(&r->sort_key, (char)part);
    buffer_truncate(&r->record, 0);
    buffer_append(&r->record, &header, sizeof header);
    buffer_append(&r->record, image->packed.data, image->packed.size);
    r->has_doubts = true;
    return add_record(r, r->doubts, error);
}

static bool finish_key(Replacements *r, Error *error)
{
    if (r->is_doubtful || r->is_restored)
        return add_doubt(r, &r->first, r->is_doubtful ? DOUBT_FIRST : DOUBT_RESTORED, error) &&
               add_doubt(r, &r->last, DOUBT_LAST, error);
    return !exists(&r->first) || exists(&r->last) || correct(r, &r->last, MINUS, &r->last, error);
}

/* ---- Asking the table ---- */

static bool add_later_image(void *context, const Image *image, Error *error)
{
    Replacements *r = context;
    if (image_is_marker(image) || !pack_key(r, image->row))
        return true;
    const ImageHeader header = pack_record(r, image, DOUBT_LATER);
    buffer_add_char(&r->sort_key, DOUBT_LATER);
    buffer_append(&r->sort_key, &header.row, sizeof header.row);
    return add_record(r, r->doubts, error);
}

static void finish_sum(Replacements *r)
{
    if (r->sum > 0)
        keep(&r->found, &r->summed);
    r->sum = 0;
}

static bool weigh_image(Replacements *r, const KeptImage *image, Error *error)
{
    (void)error;
    if (image->header.part != DOUBT_LATER) {
        keep(image->header.part == DOUBT_LAST ? &r->last : &r->first, image);
        return true;
    }
    if (r->first.packed.size == 0)
        return true;
    if (r->summed.packed.size == 0 || r->summed.header.row != image->header.row) {
        finish_sum(r);
        keep(&r->summed, image);
    }
    const bool is_present_row = image_unpack(image->packed.data, r->values, 0).pos.unit == PRESENT_ROW_UNIT;
    r->sum += is_present_row ? 1 : -(int)image->header.sign;
    r->changed_later = r->changed_later || !is_present_row;
    return true;
}

/*
 * If no row is left and the key has later changes, the first of them is an insert, and the log decides. The
 * first image is no sure sign of what the target has, so the result must not cancel out against it.
 */
static bool settle_key(Replacements *r, Error *error)
{
    finish_sum(r);
    r->is_settling = true;
    const KeptImage *row = r->found.packed.size > 0               ? &r->found
                           : r->changed_later && exists(&r->last) ? &r->last
                                                                  : NULL;
    if (r->first.header.part == DOUBT_RESTORED && row && row->header.row == r->last.header.row)
        return true;
    if (exists(&r->last) && !correct(r, &r->last, MINUS, &r->last, error))
        return false;
    if (!row)
        return !exists(&r->first) || correct(r, &r->last, MINUS, &r->last, error);
    return correct(r, row, PLUS, &r->last, error) &&
           (exists(&r->first) || r->first.header.row != row->header.row ||
            correct(r, row, PLUS, &r->last, error));
}

bool change_replaced_read(const ChangeRequest *request, ImageVisitor *visit, void *context, Error *error)
{
    Replacements r = {.request = request,
                      .visit = visit,
                      .context = context,
                      .rules = image_identity(request->mapping, request->arena),
                      .images = sorter_new(request->limits->sort_bytes),
                      .doubts = sorter_new(request->limits->sort_bytes)};
    r.values = ARENA_ARRAY(request->arena, Value, r.rules.width);
    const bool ok =
        change_table_read(request, NULL, add_image, &r, error) &&
        each_key(&r, r.images, follow_image, finish_key, error) &&
        (!r.has_doubts || (change_table_read_later(request, r.last_logged, add_later_image, &r, error) &&
                           each_key(&r, r.doubts, weigh_image, settle_key, error)));
    sorter_free(r.images);
    sorter_free(r.doubts);
    Buffer *const buffers[] = {&r.sort_key,    &r.record,        &r.key,         &r.first.packed,
                               &r.last.packed, &r.summed.packed, &r.found.packed};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    return ok;
}
