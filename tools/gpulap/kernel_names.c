#include "kernel_names.h"

#include <stdbool.h>
#include <string.h>

/* The length without the pair of brackets that ends the text, if one does. */
static size_t without_brackets(const char *text, size_t length, const char *pair)
{
    if (length == 0 || text[length - 1] != pair[1])
        return length;
    for (int depth = 0; length-- > 0;) {
        depth += (text[length] == pair[1]) - (text[length] == pair[0]);
        if (depth == 0)
            return length;
    }
    return 0;
}

/* Compares from the end, so that what is left over is the namespaces. */
static enum name_match match_end(const char *name, const char *signature, size_t length)
{
    for (size_t left = strlen(name); left > 0; left--) {
        if (name[left - 1] == ' ')
            continue;
        while (length > 0 && signature[length - 1] == ' ')
            length--;
        if (length == 0 || signature[--length] != name[left - 1])
            return NO_MATCH;
    }
    if (length == 0 || (length == strlen("void ") && strncmp(signature, "void ", length) == 0))
        return FULL_MATCH;
    return signature[length - 1] == ':' ? MATCH_IN_A_NAMESPACE : NO_MATCH;
}

enum name_match match_name(const char *name, const char *signature)
{
    size_t whole = strlen(signature);
    size_t with_template = without_brackets(signature, whole, "()");
    const size_t lengths[] = {whole, with_template,
                              without_brackets(signature, with_template, "<>")};
    enum name_match match = NO_MATCH;
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths && match == NO_MATCH; i++)
        match = match_end(name, signature, lengths[i]);
    return match;
}
