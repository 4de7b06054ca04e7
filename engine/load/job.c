#include "engine/load/job.h"

#include "engine/load/parallel.h"
#include "engine/load/rejects.h"

Job job_make(const Workspace *workspace, Session *target, Arena *arena)
{
    return (Job){.workspace = workspace,
                 .arena = arena,
                 .target = target,
                 .spool = spool_make(workspace->limits.sort_bytes / 2)};
}

void job_free(Job *job)
{
    if (job->has_stand_ins)
        parallel_sweep(job->target);
    spool_free(&job->spool);
    for (size_t i = 0; i < job->transfers.count; i++) {
        rejects_forget(job->transfers.items[i]->mapping.rejects, REJECT_MISFIT);
        rejects_forget(job->transfers.items[i]->mapping.rejects, REJECT_REFUSED);
    }
}

void job_allow_rejects(const Job *job)
{
    for (size_t i = 0; i < job->transfers.count; i++) {
        Mapping *mapping = &job->transfers.items[i]->mapping;
        mapping->rejects = mapping->skips ? rejects_new(job->arena) : NULL;
    }
}

Transfer *job_find_target(const Job *job, const Name *target)
{
    for (size_t i = 0; i < job->transfers.count; i++)
        if (name_equal(&job->transfers.items[i]->mapping.target_name, target))
            return job->transfers.items[i];
    return NULL;
}

const Transfer *job_find_source(const Job *job, const Name *source)
{
    for (size_t i = 0; i < job->transfers.count; i++)
        if (name_equal(&job->transfers.items[i]->mapping.from->name, source))
            return job->transfers.items[i];
    return NULL;
}

void transfer_note(const Job *job, Transfer *transfer, MessageId id, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(job->arena, format, arguments);
    va_end(arguments);
    texts_add(job->arena, &transfer->notes,
              arena_format(job->arena, "%s %s: %s%s", message_code(id), transfer->mapping.label, text,
                           text_ends_fold(text, ".") ? "" : "."));
}

void job_summarise(const Job *job, Summary *summary)
{
    for (size_t i = 0; i < job->transfers.count; i++) {
        const Transfer *transfer = job->transfers.items[i];
        const Mapping *mapping = &transfer->mapping;
        summary_add(summary,
                    mapping->is_query ? "(query)"
                                      : session_show(mapping->source, &mapping->from->name, job->arena),
                    mapping->label, transfer->load, &transfer->tally);
        summary_note_all(summary, &transfer->notes);
    }
}
