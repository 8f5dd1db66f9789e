/* Something for runners.sh to choose from. */
#include "harness.h"

TEST(first_test)
{
}

TEST(second_test)
{
}
