// Reads a set of Chakra execution traces, `PREFIX.RANK.et` or `PREFIX.RANK.et.gz`, with each producer's quirks.
#pragma once

#include "ir/data/trace.h"

namespace xhs::frontend {

/// `groups` is a JSON file of communicator groups, or empty. Throws a Failure placed at `at`.
std::shared_ptr<const Trace> read_chakra(const FileProvider& files, const std::string& prefix,
                                         const std::string& groups, Location at);

}  // namespace xhs::frontend
