#pragma once

/* Each as given, and as it must come out of a JSON parser. */
static const struct {
    const char *given, *parsed;
} awkward_labels[] = {
    {"say \"hi\" \\ bye", "say \"hi\" \\ bye"},
    {"two\nlines\r\tand \x1b[31m\x7f", "two\nlines\r\tand \x1b[31m\x7f"},
    {"gr\xc3\xbc\xc3\x9f \xe6\x97\xa5 \xf0\x9f\x99\x82 \xc2\x9b",
     "gr\xc3\xbc\xc3\x9f \xe6\x97\xa5 \xf0\x9f\x99\x82 \xc2\x9b"},
    {"bad \xff \xc0\xaf \xed\xa0\x80 \xe6\x97", "bad \\xff \\xc0\\xaf \\xed\\xa0\\x80 \\xe6\\x97"},
    {"%s%n{x=\"1\"} # \\n", "%s%n{x=\"1\"} # \\n"},
    {"", ""},
};
