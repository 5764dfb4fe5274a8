#pragma once

#include <functional>
#include <vector>

namespace bench {

/// Runs some work a number of times, and returns the seconds that took.
using Stopwatch = std::function<double(int times)>;

/// The seconds for one run: after a warm-up, the median of several batches under Google Benchmark.
double measure(const Stopwatch& stopwatch);

double measureOnHost(const std::function<void()>& work);

double geometricMean(const std::vector<double>& values);
double median(std::vector<double> values);

}  // namespace bench
