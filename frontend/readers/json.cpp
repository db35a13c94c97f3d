#include "frontend/readers/json.h"

#include "frontend/readers/data_file.h"
#include "frontend/readers/gzip.h"
#include "ir/support/diagnostic.h"
#include "ir/support/limits.h"

namespace xhs::frontend {
namespace {

/// Each becomes an empty object of the same length, so that faults keep their places.
std::string without_python_numbers(std::string content) {
  for (std::size_t i = 0; i < content.size(); ++i) {
    if (content[i] == '"') {
      for (++i; i < content.size() && content[i] != '"'; ++i) i += content[i] == '\\' ? 1 : 0;
      continue;
    }
    for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
      if (content[i] == word[0] && content.compare(i, word.size(), word) == 0)
        content.replace(i, word.size(), text("{:<{}}", "{}", word.size()));
    }
  }
  return content;
}

}  // namespace

bool is_shallow_json(std::string_view content) {
  Count depth = 0;
  for (std::size_t i = 0; i < content.size() && depth <= limits::kNesting; ++i) {
    const char c = content[i];
    if (c == '"') {
      for (++i; i < content.size() && content[i] != '"'; ++i) i += content[i] == '\\' ? 1 : 0;
    } else if (c == '/') {
      const std::size_t end =
          content.substr(i, 2) == "/*" ? content.find("*/", i + 2) : content.find_first_of("\r\n", i);
      i = end == std::string_view::npos ? content.size() : content[end] == '*' ? end + 1 : end;
    }
    depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
  }
  return depth <= limits::kNesting;
}

nlohmann::json parse_json(std::string_view content) {
  return nlohmann::json::parse(is_shallow_json(content) ? content : "", nullptr, false);
}

nlohmann::json parse_json_file(const SourceFile& file, Dialect dialect) {
  if (!is_shallow_json(file.content()))
    fail(Code::Limit, {}, text("`{}` nests more than {} deep", file.path(), limits::kNesting));
  try {
    return dialect == Dialect::Python
               ? nlohmann::json::parse(without_python_numbers(std::string(file.content())), nullptr, true, true)
               : nlohmann::json::parse(file.content(), nullptr, true, true);
  } catch (const nlohmann::json::parse_error& error) {
    const auto offset =
        static_cast<std::uint32_t>(std::min(error.byte > 0 ? error.byte - 1 : 0, file.content().size()));
    fail(Code::DataFile, {&file, offset, offset},
         text("this is not JSON{}", offset == file.content().size() ? ": it ends too soon" : ""));
  } catch (const nlohmann::json::out_of_range&) {
    fail(Code::DataFile, {}, text("`{}` holds a number that is too large", file.path()));
  }
}

nlohmann::json read_json(const FileProvider& files, const std::string& path, Location at, Dialect dialect) {
  nlohmann::json document;
  parse_data_file(files, path, at, [&](const SourceFile& file) { document = parse_json_file(file, dialect); });
  return document;
}

}  // namespace xhs::frontend
