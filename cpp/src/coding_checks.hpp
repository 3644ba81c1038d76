// Checks of a coding call that read no array's values, and so serve every device.
#pragma once

#include "pollenfast/coding.hpp"

namespace pollenfast {

void check_coding(Shape X, Shape atoms, Coder, const CodingOptions&);

}  // namespace pollenfast
