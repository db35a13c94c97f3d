#include "frontend/readers/gzip.h"

#include <llvm/ADT/ScopeExit.h>
#include <zlib.h>

#include "ir/support/diagnostic.h"
#include "ir/support/limits.h"

namespace xhs::frontend {

std::string read_data(const FileProvider& files, const std::string& path, Location at) {
  std::string why;
  std::optional<std::string> bytes;
  try {
    bytes = files.read(path, why);
  } catch (Failure& failure) {
    failure.diagnostic.at = at;
    throw;
  }
  if (!bytes) fail(Code::DataFile, at, text("cannot read `{}`: {}", path, why));
  if (!bytes->starts_with("\x1f\x8b")) return std::move(*bytes);

  constexpr int kGzipHeader = 16;
  constexpr Count kSample = 60 << 20;
  constexpr std::size_t kChunk = 1 << 18;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  const auto release = llvm::make_scope_exit([&] { inflateEnd(&stream); });
  stream.next_in = reinterpret_cast<Bytef*>(bytes->data());
  stream.avail_in = static_cast<uInt>(bytes->size());
  std::string plain;
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in > 0;) {
    if (status == Z_STREAM_END) inflateReset(&stream);  // `cat a.gz b.gz` is one file
    // Once enough has come out to judge by, the rest is taken to inflate alike.
    const double swelling = count_of(plain) < kSample ? 0 : ratio(count_of(plain), count_of(*bytes) - stream.avail_in);
    if (swelling * real(count_of(*bytes)) > real(limits::kDataBytes))
      fail(Code::Limit, at, text("`{}` would inflate to more than {} bytes", path, grouped(limits::kDataBytes)));
    plain.resize(plain.size() + kChunk);
    stream.next_out = reinterpret_cast<Bytef*>(plain.data() + plain.size() - kChunk);
    stream.avail_out = kChunk;
    status = inflate(&stream, Z_NO_FLUSH);
    plain.resize(plain.size() - stream.avail_out);
    if (status != Z_OK && status != Z_STREAM_END) {
      fail(Code::DataFile, at,
           text("`{}` is {}", path,
                status == Z_BUF_ERROR ? "truncated: its gzip stream ends too soon"
                                      : "damaged: its gzip stream does not inflate"));
    }
  }
  return plain;
}

}  // namespace xhs::frontend
