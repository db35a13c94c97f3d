#include "frontend/readers/data_file.h"

#include "frontend/readers/encoding.h"
#include "frontend/readers/gzip.h"
#include "ir/support/diagnostic.h"
#include "ir/support/text.h"

namespace xhs::frontend {

std::string read_text(const FileProvider& files, const std::string& path, Location at) {
  std::string content = to_utf8(read_data(files, path, at));
  if (content.starts_with("\xEF\xBB\xBF")) content.erase(0, 3);
  return content;
}

void parse_data_file(const FileProvider& files, const std::string& path, Location at,
                     const std::function<void(const SourceFile&)>& parse) {
  const SourceFile file(path, read_text(files, path, at));
  try {
    refuse_zero_bytes(file, Code::DataFile);
    parse(file);
  } catch (Failure& failure) {
    Diagnostic& fault = failure.diagnostic;
    if (fault.at.file == &file) fault.message = text("{}: {}", fault.at.where(), fault.message);
    fault.at = at;
    throw;
  }
}

}  // namespace xhs::frontend
