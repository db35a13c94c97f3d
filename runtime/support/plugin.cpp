#include "runtime/support/plugin.h"

#include <dlfcn.h>
#include <link.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>

#include "ir/support/text.h"

namespace xhs::runtime {

void* find_in_plugin(const char* plugin, const char* symbol, std::string& why) {
  // This code is in bin/xhsc or in lib/libxhs.so. The loader gives the program itself no name.
  Dl_info unused{};
  link_map* home = nullptr;
  ::dladdr1(reinterpret_cast<void*>(&find_in_plugin), &unused, reinterpret_cast<void**>(&home), RTLD_DL_LINKMAP);
  llvm::SmallString<256> program;
  const char* const self = home != nullptr && home->l_name[0] != 0 ? home->l_name : "/proc/self/exe";
  if (llvm::sys::fs::real_path(self, program)) program = self;
  const std::string folder =
      llvm::sys::Process::GetEnv("XHS_PLUGINS")
          .value_or(llvm::sys::path::parent_path(llvm::sys::path::parent_path(program)).str() + "/lib/xhsc");
  void* library = ::dlopen(text("{}/{}.so", folder, plugin).c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* found = library != nullptr ? ::dlsym(library, symbol) : nullptr;
  if (found == nullptr) why = ::dlerror();
  return found;
}

}  // namespace xhs::runtime
