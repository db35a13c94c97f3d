#include "frontend/readers/json.h"

#include "frontend/readers/encoding.h"
#include "frontend/readers/gzip.h"
#include "ir/diagnostic.h"
#include "ir/limits.h"

namespace xhs::frontend {

nlohmann::json read_json(const FileProvider& files, const std::string& path, Location at) {
  const SourceFile file(path, to_utf8(read_data(files, path, at)));
  const auto within_depth = [&](int depth, nlohmann::json::parse_event_t, const nlohmann::json&) {
    if (depth > limits::kNesting) fail(Code::Limit, at, text("`{}` nests more than {} deep", path, limits::kNesting));
    return true;
  };
  try {
    return nlohmann::json::parse(file.content(), within_depth, true, true);
  } catch (const nlohmann::json::parse_error& error) {
    const auto offset =
        static_cast<std::uint32_t>(std::min(error.byte > 0 ? error.byte - 1 : 0, file.content().size()));
    fail(Code::DataFile, at,
         text("{}: this is not JSON{}", Location{&file, offset, offset}.where(),
              offset == file.content().size() ? ": it ends too soon" : ""));
  } catch (const nlohmann::json::out_of_range&) {
    fail(Code::DataFile, at, text("`{}` holds a number that is too large", path));
  }
}

}  // namespace xhs::frontend
