// The protocols and the devices of an InfraGraph as a spec declares them: the library's where annotations name one,
// amended where the file differs, and marked params where it is silent.
#pragma once

#include "tools/importer/draft.h"

namespace xhs::tools::importer {

struct SpokenProtocol {
  std::string name;
  Bandwidth bandwidth;  ///< the default, if it is a param
  bool of_library = false;
};

/// A component that holds no others, or a device that acts as one.
struct Leaf {
  Kind kind = Kind::Switch;
  std::string name;
  std::string description;
  const frontend::Annotations* annotations = nullptr;
  Count declared_ports = 0;
  std::map<int, Count> ports;  ///< that it needs, by protocol

  // Once it is declared.
  std::string declaration;
  std::map<int, ListName> lists;
};

class GraphParts {
 public:
  GraphParts(Draft& draft, Library& library, std::string device)
      : draft_(draft), library_(library), device_(std::move(device)) {}

  /// The number of a link's protocol, for one of its `lanes`. `otherwise` is the bandwidth to assume if it has none.
  int protocol_of(const frontend::InfraGraph::Link& link, const frontend::Annotations& annotations, Count lanes,
                  Bandwidth otherwise);
  const SpokenProtocol& protocol(int number) const { return protocols_[number]; }

  /// The accelerator that stands in for one without annotations.
  const Part& stand_in(const Leaf& accelerator);
  bool used_device() const { return used_device_; }

  /// The switch of a fabric must have no other ports than it asks for.
  void declare(Leaf& leaf, bool exact_ports = false);

 private:
  std::string once(const std::string& key, const std::function<std::string()>& make);
  std::string stand_in_param(const Leaf& leaf);
  void add_processor_fields(const Leaf& leaf, const Part* base, std::vector<std::string>& members);
  void add_fields(const Leaf& leaf, const Part* base, std::vector<std::string>& members);
  const Slice* own_list(const Part* base, int protocol) const;
  /// Empty if there is none to write.
  std::string calibration_named(const std::string& name);

  Draft& draft_;
  Library& library_;
  std::string device_;
  bool used_device_ = false;
  std::vector<SpokenProtocol> protocols_;
  std::map<std::string, std::string> made_;  ///< names, by the text that they stand for
};

}  // namespace xhs::tools::importer
