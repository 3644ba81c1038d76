// How a driver reaches the build of a kernel that suits this CPU.
//
// A kernel's header declares a struct of function pointers and POLLENFAST_KERNELS(Struct, name).
// Its source defines `const Struct name_table{...}` in namespace pollenfast::POLLENFAST_TARGET, and
// drivers call `name().function(...)`.
#pragma once

namespace pollenfast {

enum class Isa { baseline, avx2, avx512 };

Isa current_isa();

#if defined(__x86_64__)
#define POLLENFAST_PICK(table)                  \
  (current_isa() == Isa::avx512 ? avx512::table \
   : current_isa() == Isa::avx2 ? avx2::table   \
                                : baseline::table)
#else
#define POLLENFAST_PICK(table) baseline::table
#endif

#define POLLENFAST_KERNELS(Table, name) \
  namespace baseline {                  \
  extern const Table name##_table;      \
  }                                     \
  namespace avx2 {                      \
  extern const Table name##_table;      \
  }                                     \
  namespace avx512 {                    \
  extern const Table name##_table;      \
  }                                     \
  inline const Table& name() { return POLLENFAST_PICK(name##_table); }

}  // namespace pollenfast
