// The time of one iteration of a replica, and the memory that is left for its cache.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "runtime/cost/collective.h"
#include "runtime/simulator/machine.h"
#include "runtime/workloads/serving/curve.h"
#include "runtime/workloads/serving/service.h"

namespace xhs::runtime::serving {

/// What the heaviest lane holds in one iteration.
struct Batch {
  double decodes = 0;
  double context = 0;   ///< their mean length
  double chunks = 0;    ///< pieces of prompts
  double tokens = 0;    ///< in those
  double pairs = 0;     ///< of a query and a key, in those
  double evenness = 1;  ///< the mean lane's tokens over this one's
};

/// Seconds, by what they go to.
struct Cost {
  enum Part : std::uint8_t { Linear, PrefillAttention, DecodeAttention, Communication, Drafting, Host, Offload };
  static constexpr std::array<std::string_view, 7> kNames = {
      "linear_layers", "prefill_attention", "decode_attention", "communication", "drafting", "host", "offload"};
  std::array<double, kNames.size()> parts{};

  double total() const;
  friend Cost operator+(Cost a, const Cost& b) {
    for (std::size_t i = 0; i < kNames.size(); ++i) a.parts[i] += b.parts[i];
    return a;
  }
  friend Cost operator*(Cost a, double factor) {
    for (double& part : a.parts) part *= factor;
    return a;
  }
};

/// What one device of a replica holds.
struct Footprint {
  Bytes weights;
  Bytes workspace;
  Bytes usable;
  Bytes token;  ///< of the cache

  /// The cache that fits beside the weights, in tokens; negative if they do not fit.
  double tokens() const { return (usable - weights - workspace) / token; }
};
Footprint footprint(const Service& service, const Layout& layout, Bytes capacity);

class Pricer {
 public:
  /// `devices` are those of one or more replicas, which run at the same time. The service must outlive it.
  Pricer(const Service& service, const Layout& layout, Machine& machine, const Device& device,
         std::span<const int> devices);

  const Service& service() const { return service_; }
  const Layout& layout() const { return layout_; }
  const Device& device() const { return device_; }
  const Footprint& memory() const { return memory_; }
  /// The tokens that a whole replica's cache holds, in whole pages, beside any shared prefix.
  double capacity() const;

  /// Every lane advances once in this time.
  Cost iteration(const Batch& batch);
  /// Takes up a change in the service's software.
  void reprice();

 private:
  Time linear(double rows, double in, double out, double batch = 1, double speed = 1) const;
  Time elementwise(double elements, double kernels) const;
  Time mlp(const Model& model, double rows, double width, double batch, double speed) const;
  Time exchange(Communicator* group, Collective op, Bytes size) const;
  Cost layers(const Model& model, double tokens) const;
  Cost experts(const Model& model, double tokens) const;
  Time head(const Model& model, double rows) const;
  Time decode_attention(const Model& model, double batch, double context, double queries) const;
  Time prefill_attention(double queries, double keys) const;
  Time drafting(double batch, double context) const;

  const Service& service_;
  Layout layout_;
  const Device& rated_;
  Device device_;
  Dtype wide_;
  Footprint memory_;
  std::unique_ptr<Communicator> tensor_;
  std::unique_ptr<Communicator> expert_;
  std::unique_ptr<Communicator> pipeline_;
  Curve<Cost> layers_;
  Curve<Cost> experts_;
  Curve<double> head_;
  Curve<double> decode_;
  Curve<double> prefill_;
  Curve<double> drafting_;
};

}  // namespace xhs::runtime::serving
