#pragma once

// Static pages of tables and charts.

#include <string>
#include <vector>

namespace tactus {

/// The cells are escaped.
std::string html_table(const std::vector<std::vector<std::string>>& rows,
                       std::string_view style_class, bool has_heading);

/// `format` is the page's kind and version. The title is escaped.
std::string html_page(std::string_view format, std::string_view title, std::string_view own_style,
                      std::string_view body);

}  // namespace tactus
