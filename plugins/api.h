// What the plugins export. Each wraps large libraries that xhsc loads only when a spec or a flag needs them. The
// interfaces are plain C, since a plugin and xhsc do not share a C++ runtime.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

// ordering: each fills `order` with the columns of a symmetric pattern in the order of elimination.
bool xhs_order_amd(int size, const int* starts, const int* rows, int* order);
bool xhs_order_metis(int size, const int* starts, const int* rows, int* order);
}
