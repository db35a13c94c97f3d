// The language server's framing and messages. Each line is one message, and then the whole is the raw stream.
#include <llvm/ADT/StringExtras.h>
#include <sstream>

#include "fuzz/target.h"
#include "ir/support/text.h"
#include "tools/lsp/channel.h"

void xhs::fuzz::try_input(const std::string& input) {
  std::string framed;
  for (const llvm::StringRef line : llvm::split(input, '\n'))
    framed += text("Content-Length: {}\r\n\r\n{}", line.size(), line.str());
  std::istringstream in(framed + input);
  std::ostringstream out;
  tools::lsp::Channel channel(in, out);
  channel.listen();
  while (channel.next()) {
  }
}
