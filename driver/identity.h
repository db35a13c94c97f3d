// Which xhsc this is.
#pragma once

#include <string_view>

namespace xhs::driver {

struct Identity {
  std::string_view version;
  std::string_view model;    ///< a hash of all the code that results depend on
  std::string_view library;  ///< a hash of the standard library
};
extern const Identity kIdentity;

}  // namespace xhs::driver
