#include "base/spool.h"

#include "base/temp_file.h"

#include <string.h>
#include <unistd.h>

enum {
    WINDOW_BYTES = 64 * 1024
};

typedef uint32_t RecordSize;

static bool write_out(Spool *spool, const char *data, size_t size, Error *error)
{
    if ((spool->file < 0 && !temp_file_open(&spool->file, error)) ||
        !temp_file_write(spool->file, spool->on_disk, data, size, error))
        return false;
    spool->on_disk += size;
    return true;
}

Spool spool_make(size_t memory_limit)
{
    return (Spool){.memory_limit = memory_limit, .file = -1};
}

uint64_t spool_size(const Spool *spool)
{
    return spool->on_disk + spool->tail.size;
}

bool spool_add(Spool *spool, Record record, Error *error)
{
    if (record.size > UINT32_MAX)
        return FAIL(error, MSG_SYSTEM, "a row is larger than 4 GB");
    const RecordSize size = (RecordSize)record.size;
    buffer_append(&spool->tail, &size, sizeof size);
    if (spool->tail.size + record.size <= spool->memory_limit) {
        buffer_append(&spool->tail, record.data, record.size);
        return true;
    }
    const bool ok = write_out(spool, spool->tail.data, spool->tail.size, error) &&
                    write_out(spool, record.data, record.size, error);
    buffer_truncate(&spool->tail, 0);
    return ok;
}

void spool_truncate(Spool *spool, uint64_t size)
{
    spool->on_disk = size < spool->on_disk ? size : spool->on_disk;
    buffer_truncate(&spool->tail, (size_t)(size - spool->on_disk));
}

void spool_free(Spool *spool)
{
    if (spool->file >= 0)
        close(spool->file);
    buffer_free(&spool->tail);
    *spool = spool_make(spool->memory_limit);
}

SpoolReader spool_read(const Spool *spool, SpoolRange range)
{
    return (SpoolReader){.spool = spool, .unread = range};
}

static bool copy_out(const Spool *spool, uint64_t from, char *to, size_t size, Error *error)
{
    const uint64_t available = from < spool->on_disk ? spool->on_disk - from : 0;
    const size_t stored = available < size ? (size_t)available : size;
    if (!temp_file_read(spool->file, from, to, stored, error))
        return false;
    if (size > stored)
        memcpy(to + stored, spool->tail.data + (from + stored - spool->on_disk), size - stored);
    return true;
}

/* Makes the window hold at least `needed` bytes from the reader's offset on. */
static bool fill(SpoolReader *reader, size_t needed, Error *error)
{
    Buffer *window = &reader->window;
    const size_t held = window->size - reader->offset;
    if (held >= needed)
        return true;
    if (held > 0)
        memmove(window->data, window->data + reader->offset, held);
    buffer_truncate(window, held);
    reader->offset = 0;

    const uint64_t unread = reader->unread.end - reader->unread.start;
    size_t size = (needed > WINDOW_BYTES ? needed : WINDOW_BYTES) - held;
    if (size > unread)
        size = (size_t)unread;
    if (held + size < needed)
        return FAIL(error, MSG_INTERNAL, "a spool ends inside a record");
    if (!copy_out(reader->spool, reader->unread.start, buffer_reserve(window, size), size, error))
        return false;
    buffer_advance(window, size);
    reader->unread.start += size;
    return true;
}

bool spool_next(SpoolReader *reader, Record *record, Error *error)
{
    *record = (Record){0};
    if (reader->offset == reader->window.size && reader->unread.start == reader->unread.end)
        return true;

    RecordSize size = 0;
    if (!fill(reader, sizeof size, error))
        return false;
    memcpy(&size, buffer_text(&reader->window) + reader->offset, sizeof size);
    if (!fill(reader, sizeof size + size, error))
        return false;
    *record = (Record){buffer_text(&reader->window) + reader->offset + sizeof size, size};
    reader->offset += sizeof size + size;
    return true;
}

void spool_reader_free(SpoolReader *reader)
{
    buffer_free(&reader->window);
    reader->offset = 0;
}
