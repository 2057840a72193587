/* A kernel's arguments: reading them from the command line, and the bytes that they stand for. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    MOST_FIELDS = 256
};

struct number_type {
    const char *name;
    size_t bytes;
    int exponent_bits; /* 0 for an integer. */
};

/* An argument, or one member of a struct. */
struct field {
    enum field_kind {
        SCALAR,
        ZEROED_BUFFER,
        RANDOM_BUFFER,
        INDEX_BUFFER
    } kind;
    const struct number_type *type; /* Of the scalar, or of the buffer's elements. */
    uint64_t bytes;                 /* Of the scalar, or of the buffer. */
    uint64_t bits;                  /* Of the scalar. */
    uint64_t index_limit;           /* Indices are below it. */
    size_t argument, offset;        /* Where it goes. */
};

struct arguments {
    size_t count, field_count;
    const char *texts[MOST_FIELDS];
    size_t bytes[MOST_FIELDS];
    struct field fields[MOST_FIELDS];
};

/* What a field takes in its argument. */
static inline size_t field_size(const struct field *field)
{
    return field->kind == SCALAR ? field->bytes : sizeof(uint64_t);
}

/* Gives NULL, or what is wrong. The text is not copied. */
const char *arguments_add(struct arguments *arguments, const char *text);
/* Makes `field->bytes` of a random or an index buffer. */
void field_fill(const struct field *field, unsigned char *bytes);
