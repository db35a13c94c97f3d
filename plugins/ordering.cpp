// Fill-reducing orders, from SuiteSparse's AMD and from METIS.
#include <amd.h>
#include <metis.h>

#include <mutex>
#include <vector>

#include "plugins/api.h"

bool xhs_order_amd(int size, const int* starts, const int* rows, int* order) {
  return amd_order(size, starts, rows, order, nullptr, nullptr) == AMD_OK;
}

bool xhs_order_metis(int size, const int* starts, const int* rows, int* order) {
  static std::mutex mutex;  // METIS keeps its random numbers in a global
  const std::lock_guard lock(mutex);
  std::vector<idx_t> own_starts(starts, starts + size + 1);
  std::vector<idx_t> own_rows(rows, rows + starts[size]);
  std::vector<idx_t> inverse(size);
  return METIS_NodeND(&size, own_starts.data(), own_rows.data(), nullptr, nullptr, order, inverse.data()) == METIS_OK;
}
