#pragma once

#include "Framework/Run/Reading.h"

namespace penstock::detail {

// In Prometheus's text format. Each sample is labelled with the file's name, which keeps apart the jobs and shards that
// one collector reads.
std::string metricsOf(const Reading& reading, const std::filesystem::path& file);
bool holdsMetrics(const std::filesystem::path& file);

}  // namespace penstock::detail
