// Limits on what a spec may ask for. Each is far above real use; past one, the error is `limit`.
#pragma once

#include "ir/support/quantity.h"

namespace xhs::inline ir::limits {

inline constexpr Count kSpecBytes = 8 << 20;
inline constexpr Count kNesting = 100;          ///< brackets inside brackets
inline constexpr Count kExpressionDepth = 500;  ///< operators chained in one expression
inline constexpr Count kReferenceDepth = 2000;  ///< definitions that wait on further definitions, times their nesting
inline constexpr Count kImportDepth = 64;
inline constexpr Count kMapEntries = 5'000;
inline constexpr Count kLayers = 100'000;      ///< of a model
inline constexpr Count kDistinctBlocks = 256;  ///< of a model
inline constexpr Count kBreakout = 1024;
inline constexpr Count kPlaces = 5'000'000;  ///< ways down to a part that can be told apart, in one system
inline constexpr Count kBagItems = 1'000;
inline constexpr Count kListLength = 2'000'000;
inline constexpr Count kEvaluationSteps = 20'000'000;  ///< for one design
inline constexpr Count kParts = 1'000'000'000'000;     ///< parts or ports in one container
inline constexpr Count kRacks = 1'000'000;             ///< racks under one fabric
inline constexpr Count kListedPoints = 2'000'000;      ///< of a search that visits every one
inline constexpr Count kSimulatedDevices = 20'000'000;
inline constexpr Count kSimulatedPorts = 200'000'000;  ///< of one fabric or link
inline constexpr Count kSimulatedTasks = 50'000'000;
inline constexpr Count kRequestTokens = 100'000'000;  ///< of one prompt or answer
inline constexpr Count kMappedTasks = 5'000'000;
inline constexpr Count kMappedEdges = 50'000'000;
inline constexpr Count kMatrixRows = 50'000'000;
inline constexpr Count kFill = 800'000'000;         ///< entries of a sparse factor
inline constexpr Count kDataBytes = 2'000'000'000;  ///< one data file, after decompression

}  // namespace xhs::inline ir::limits
