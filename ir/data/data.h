// Where workloads get the data files that they name.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ir/support/hash.h"
#include "ir/support/quantity.h"
#include "ir/support/source.h"

namespace xhs::inline ir {

struct RequestLog;
struct SparsePattern;
struct Trace;
struct Workflow;

/// What a spec says of a trace of requests; the reader works out what it leaves open.
struct RequestUnits {
  std::optional<Time> time;
  std::optional<Count> block_tokens;
};

/// Calls may come from several threads at once. Each throws a Failure placed at `at`.
class DataSource {
 public:
  virtual ~DataSource() = default;
  /// `groups` may be empty.
  virtual std::shared_ptr<const Trace> trace(const std::string& prefix, const std::string& groups, Location at) = 0;
  virtual std::shared_ptr<const RequestLog> requests(const std::string& path, const RequestUnits& units,
                                                     Location at) = 0;
  virtual std::shared_ptr<const Workflow> workflow(const std::string& path, Location at) = 0;
  virtual std::shared_ptr<const SparsePattern> matrix(const std::string& path, Location at) = 0;
  /// A hash of the content of this file, or if there is none, of every file whose path starts so.
  virtual Hash digest(const std::string& prefix) = 0;
};

}  // namespace xhs::inline ir
