#include "dialects/checkup.h"

TextList rights_words(unsigned rights, Arena *arena)
{
    static const struct {
        Right right;
        const char *word;
    } privileges[] = {
        {RIGHT_READ, "SELECT"}, {RIGHT_INSERT, "INSERT"}, {RIGHT_UPDATE, "UPDATE"}, {RIGHT_DELETE, "DELETE"}};
    TextList words = {0};
    for (size_t i = 0; i < COUNT_OF(privileges); i++)
        if (rights & privileges[i].right)
            texts_add(arena, &words, privileges[i].word);
    return words;
}

void checkup_lack(const Session *session, const TextList *words, const char *shown, const char *object,
                  const char *grantee, Diagnostics *diagnostics)
{
    const char *list = texts_join(diagnostics->arena, words, ", ");
    if (words->count > 0)
        diagnostics_problem(diagnostics, MSG_RIGHT_MISSING,
                            arena_format(diagnostics->arena, "As an administrator, run: GRANT %s ON %s TO %s",
                                         list, object, grantee),
                            "the login of %s lacks %s on %s", session->address.label, list, shown);
}
