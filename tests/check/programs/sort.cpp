// Sorts with Boost.Compute, whose default context, queue and program cache go in static destructors.
#define CL_TARGET_OPENCL_VERSION 300
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/container/vector.hpp>

#include <algorithm>
#include <numeric>
#include <vector>

int main()
{
    std::vector<int> numbers(100000);
    std::iota(numbers.rbegin(), numbers.rend(), 0);
    boost::compute::vector<int> on_device(numbers.begin(), numbers.end());
    boost::compute::sort(on_device.begin(), on_device.end());
    boost::compute::copy(on_device.begin(), on_device.end(), numbers.begin());
    return std::is_sorted(numbers.begin(), numbers.end()) ? 0 : 1;
}
