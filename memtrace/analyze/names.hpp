#pragma once

// C++ names, short enough to read. Demangled, a template's name can run to pages.

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace tactus::memtrace {

/// Anything but a mangled C++ name is left as it is.
std::string demangled(const std::string& name);

/// A demangled function's name without return type, template arguments, parameters or qualifiers.
/// The body of a lambda is `scope::lambda`.
std::string short_function_name(std::string_view name);

/// A kernel's short name, demangled, and with the class or function that its template was given,
/// as in `elementwise_kernel<MulFunctor>`. Other texts are left as they are.
std::string readable_name(const std::string& name);

/// The readable name of each. Instances of a template that would share one get their arguments
/// if those are short, and otherwise a digest, as in `elementwise_kernel<MulFunctor>#3fa2`.
std::map<std::string, std::string> distinct_names(const std::set<std::string>& names);

}  // namespace tactus::memtrace
