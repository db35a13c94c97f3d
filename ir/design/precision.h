// Types by the role that a matrix has in a model.
#pragma once

#include <array>
#include <optional>

#include "ir/design/dtype.h"

namespace xhs::inline ir {

/// Norms and routers have none: they stay as wide as the activations.
enum class WeightRole : std::uint8_t { Attention, Mlp, Experts, Embedding, Recurrent, SharedExperts, Head, Rest };
inline constexpr std::string_view kWeightRoleNames[] = {"attention",      "mlp",  "experts", "embedding", "recurrent",
                                                        "shared_experts", "head", "rest"};
constexpr Names names_of(WeightRole /*tag*/) { return kWeightRoleNames; }
inline constexpr std::array kWeightRoles = {WeightRole::Attention, WeightRole::Mlp,       WeightRole::Experts,
                                            WeightRole::Embedding, WeightRole::Recurrent, WeightRole::SharedExperts,
                                            WeightRole::Head,      WeightRole::Rest};

template <class T>
struct ByRole {
  std::array<T, kWeightRoles.size()> values{};

  T& operator[](WeightRole role) { return values[static_cast<int>(role)]; }
  const T& operator[](WeightRole role) const { return values[static_cast<int>(role)]; }
  friend bool operator==(const ByRole&, const ByRole&) = default;
};

/// A precision as it is written: one type, which is that of `rest`, or the types of some roles.
struct WrittenPrecision : ByRole<std::optional<Dtype>> {
  WrittenPrecision() = default;
  WrittenPrecision(Dtype all) { (*this)[WeightRole::Rest] = all; }

  bool empty() const { return *this == WrittenPrecision(); }

  /// A role that is not named follows its nearest kin, and then `rest`. The tables do not follow that below 16 bits.
  std::optional<Dtype> of(WeightRole role) const {
    const std::optional<Dtype>& own = values[static_cast<int>(role)];
    if (own || role == WeightRole::Rest) return own;
    if (role == WeightRole::Recurrent) return of(WeightRole::Attention);
    if (role == WeightRole::SharedExperts) return of(WeightRole::Mlp);
    if (role == WeightRole::Head) return of(WeightRole::Embedding);
    const std::optional<Dtype> rest = of(WeightRole::Rest);
    return rest && role == WeightRole::Embedding ? result_type(*rest) : rest;
  }
};

}  // namespace xhs::inline ir
