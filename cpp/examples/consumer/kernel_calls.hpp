// Each function calls one family of kernels, and says whether the answer is the known one.
#pragma once

bool coding_works();
bool selection_works();
bool graphs_work();
