// Source files, places in them, and the provider through which libraries read files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace xhs::inline ir {

class SourceFile {
 public:
  SourceFile(std::string path, std::string content, bool library = false);

  const std::string& path() const { return path_; }
  const std::string& content() const { return content_; }
  /// Whether the file belongs to the standard library, where users cannot mend an error.
  bool library() const { return library_; }

  int line(std::uint32_t offset) const;    ///< from 1
  int column(std::uint32_t offset) const;  ///< from 1, in characters
  std::string_view line_text(int line) const;

 private:
  std::string path_;
  std::string content_;
  bool library_;
  std::vector<std::uint32_t> line_starts_;
};

/// A run of bytes in a source file.
struct Location {
  const SourceFile* file = nullptr;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  friend bool operator==(const Location&, const Location&) = default;
  bool users() const { return file != nullptr && !file->library(); }
  std::string_view text() const;
  std::string where() const;  ///< `file:line:column`
};

/// The number of characters in UTF-8 text.
int characters(std::string_view utf8);

/// Where files come from. Calls may come from several threads at once.
class FileProvider {
 public:
  virtual ~FileProvider() = default;
  /// The file's bytes, or nothing, with the cause in `why`.
  virtual std::optional<std::string> read(const std::string& path, std::string& why) const = 0;
  /// The names in a folder; an empty path is the present one.
  virtual std::vector<std::string> list(const std::string& folder) const = 0;
  /// The text of a module of the standard library, such as `std.nvidia`, or of one of its data files.
  virtual std::optional<std::string_view> library_module(std::string_view name) const = 0;
  virtual std::vector<std::string_view> library_modules() const = 0;
};

/// `path` as seen from the folder of the file `from`.
std::string path_beside(const std::string& from, const std::string& path);

/// The path under which a setting appears in diagnostics.
inline constexpr std::string_view kSettingPath = "--set";

}  // namespace xhs::inline ir
