#include "runtime/plugin.h"

#include <dlfcn.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>

#include "ir/text.h"

namespace xhs::runtime {

void* find_in_plugin(const char* plugin, const char* symbol, std::string& why) {
  const std::string program = llvm::sys::fs::getMainExecutable("", nullptr);
  const std::string folder =
      llvm::sys::Process::GetEnv("XHS_PLUGINS")
          .value_or(llvm::sys::path::parent_path(llvm::sys::path::parent_path(program)).str() + "/lib/xhsc");
  void* library = ::dlopen(text("{}/{}.so", folder, plugin).c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* found = library != nullptr ? ::dlsym(library, symbol) : nullptr;
  if (found == nullptr) why = ::dlerror();
  return found;
}

}  // namespace xhs::runtime
