// Loading the plugins of plugins/api.h.
#pragma once

#include <string>

namespace xhs::runtime {

/// Null, with the cause in `why`, if the plugin cannot be loaded. Plugins lie in the folder that XHS_PLUGINS names, or
/// else in `lib/xhsc` beside the program's `bin` or the `lib` of libxhs.
void* find_in_plugin(const char* plugin, const char* symbol, std::string& why);

#define XHS_FROM_PLUGIN(plugin, symbol, why) \
  reinterpret_cast<decltype(&(symbol))>(xhs::runtime::find_in_plugin(plugin, #symbol, why))

}  // namespace xhs::runtime
