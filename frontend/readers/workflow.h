// Workflows in WfCommons' WfFormat, 1.4 and 1.5.
#pragma once

#include <memory>
#include <string>

#include "ir/data/workflow.h"
#include "ir/support/source.h"

namespace xhs::frontend {

/// Throws a Failure placed at `at`.
std::shared_ptr<const Workflow> read_workflow(const FileProvider& files, const std::string& path, Location at);

}  // namespace xhs::frontend
