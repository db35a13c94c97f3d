// InfraGraph, Keysight's schema for clusters, with its edges expanded. Its earlier `connections` are read too.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <map>

#include "frontend/readers/yaml.h"

namespace xhs::frontend {

/// One member of a list of components.
struct PathStep {
  int list = 0;
  Count index = 0;

  friend auto operator<=>(const PathStep&, const PathStep&) = default;
};
/// The way from a device down to a component, through the devices that it is composed of.
using ComponentPath = llvm::SmallVector<PathStep, 4>;

/// What annotations of the graph named `xhs.DEVICE.FIELD` or `xhs.DEVICE.ITEM.FIELD` say, by field.
struct Annotations {
  std::map<std::string, YamlNode, std::less<>> fields;

  /// Null if there is none.
  const YamlNode* find(std::string_view field) const;
  /// Empty if there is none.
  std::string word(std::string_view field) const;
};

struct InfraGraph {
  static constexpr Count kMostEdges = 2'000'000;
  static constexpr Count kMostCopies = 10'000'000;

  struct Component {
    std::string name;
    std::string type;  ///< its `choice`, or the type of a custom one
    std::string description;
    Count count = 1;
    int device = -1;      ///< for one that is a device
    bool counted = true;  ///< otherwise the connections say how many there are
    Location at;
  };
  struct Link {
    std::string name;
    std::optional<Bandwidth> bandwidth;
    std::optional<double> gigatransfers;  ///< a second, of each of an unknown number of lanes
    std::optional<Time> latency;
  };
  struct Edge {
    ComponentPath a;
    ComponentPath b;
    int link = 0;
  };
  struct Device {
    std::string name;
    std::vector<Component> components;
    std::vector<Link> links;
    std::vector<Edge> edges;  ///< each pair once for each link
    Annotations annotations;
    std::map<std::string, Annotations, std::less<>> items;  ///< those of its components, links and fabrics

    const Annotations& about(std::string_view item) const;
  };

  /// Those in use, each after all that it holds. The last is the infrastructure, whose components are its instances, or
  /// for a file without instances the device that it describes.
  std::vector<Device> devices;
  bool has_instances = false;
  std::vector<std::string> quirks;
};

/// Throws `data-file` or `limit` at a place in the file.
InfraGraph read_infragraph(const SourceFile& file);

}  // namespace xhs::frontend
