#include "ir/design/declared.h"

#include <algorithm>

namespace xhs::inline ir {

const Origin::Setting* Subject::find(const Declared& owner, std::ptrdiff_t offset) {
  const auto found = std::ranges::find(owner.origin.settings, offset, &Origin::Setting::offset);
  return found == owner.origin.settings.end() ? nullptr : &*found;
}

Diagnostic fault_in(Subject subject, Code code, std::string message, std::string help) {
  return {code, subject.at(), std::move(message), std::move(help), subject.owner().origin.chain};
}

}  // namespace xhs::inline ir
