// `xhsc --lsp`.
#pragma once

#include <iosfwd>

namespace xhs::tools::lsp {

/// Serves one editor until it leaves. Gives the exit status.
int serve(std::istream& in, std::ostream& out);

}  // namespace xhs::tools::lsp
