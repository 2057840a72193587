/* Finding a C++ kernel by the name that its author uses. */
#pragma once

enum name_match {
    NO_MATCH,
    MATCH_IN_A_NAMESPACE,
    FULL_MATCH
};

/* `signature` is a demangled name, such as "void ns::scale<float>(float*)". The name may leave out
 * the parameters, then the template arguments, and any leading namespaces. Spaces do not count. */
enum name_match match_name(const char *name, const char *signature);
