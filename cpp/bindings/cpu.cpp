// latentx._cpu: which instruction sets this processor and its operating system can run. It is a
// module of its own, so that no code for a wider set is loaded before the answer is known.
#include <pybind11/pybind11.h>

#include <cstdint>
#include <initializer_list>

#if defined(LATENTX_X86_64) && defined(_MSC_VER)
#include <immintrin.h>
#include <intrin.h>
#elif defined(LATENTX_X86_64)
#include <cpuid.h>
#endif

namespace {

#if defined(LATENTX_X86_64)

struct Leaf {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

// All zeros for a leaf that the processor does not have.
Leaf cpuid(unsigned leaf) {
  Leaf out;
#if defined(_MSC_VER)
  int registers[4];
  __cpuid(registers, int(leaf & 0x80000000));
  if (unsigned(registers[0]) < leaf) return out;
  __cpuidex(registers, int(leaf), 0);
  out = {unsigned(registers[0]), unsigned(registers[1]), unsigned(registers[2]),
         unsigned(registers[3])};
#else
  __get_cpuid_count(leaf, 0, &out.eax, &out.ebx, &out.ecx, &out.edx);
#endif
  return out;
}

// The register files that the operating system saves.
unsigned saved_state() {
#if defined(_MSC_VER)
  return unsigned(_xgetbv(0));
#else
  unsigned low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

bool has(unsigned flags, std::initializer_list<int> bits) {
  for (const int bit : bits)
    if (!(flags >> bit & 1)) return false;
  return true;
}

int x86_64_level() {
  const Leaf basic = cpuid(1), structured = cpuid(7), extended = cpuid(0x80000001);
  // SSE3, SSSE3, FMA, CMPXCHG16B, SSE4.1, SSE4.2, MOVBE, POPCNT, XSAVE, OSXSAVE, AVX, F16C
  if (!has(basic.ecx, {0, 9, 12, 13, 19, 20, 22, 23, 26, 27, 28, 29})) return 1;
  // BMI1, AVX2, BMI2; LAHF, LZCNT; the XMM and YMM registers
  if (!has(structured.ebx, {3, 5, 8}) || !has(extended.ecx, {0, 5}) || !has(saved_state(), {1, 2}))
    return 1;
  // AVX-512 F, DQ, CD, BW, VL; the mask and ZMM registers
  return has(structured.ebx, {16, 17, 28, 30, 31}) && has(saved_state(), {5, 6, 7}) ? 4 : 3;
}

#else

int x86_64_level() { return 0; }

#endif

}  // namespace

PYBIND11_MODULE(_cpu, module) {
  module.def("instruction_sets", [] {
    const int level = x86_64_level();
    pybind11::list names;
    names.append("baseline");
    if (level >= 3) names.append("x86-64-v3");
    if (level >= 4) names.append("x86-64-v4");
    return names;
  });
}
