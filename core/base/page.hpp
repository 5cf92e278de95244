#pragma once

// Static pages of tables and charts.

#include <string>
#include <vector>

namespace tactus {

/// Names come from files and other programs, in any encoding. This has U+FFFD for what is no UTF-8.
std::string as_utf8(std::string_view text);

/// The cells are escaped.
std::string html_table(const std::vector<std::vector<std::string>>& rows,
                       std::string_view style_class, bool has_heading);

/// `format` is the page's kind and version. The title is escaped. The page is valid UTF-8.
std::string html_page(std::string_view format, std::string_view title, std::string_view own_style,
                      std::string_view body);

}  // namespace tactus
