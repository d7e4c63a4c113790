// Memory that shows its misuse.
#pragma once
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

// A Memory starts full of NaN. It ends at a page that cannot be touched, and
// begins after bytes that must not change.
class Memory {
 public:
  explicit Memory(size_t size) : size_(size) {
    if (size == 0) return;
    span_ = (size + margin + page - 1) / page * page;
    void* base = mmap(nullptr, span_ + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED) throw std::bad_alloc();
    base_ = (char*)memset(base, 0xff, span_);
    mprotect(base_ + span_, page, PROT_NONE);
  }
  Memory(const Memory&) = delete;
  ~Memory() {
    if (base_) munmap(base_, span_ + page);
  }

  char* data() const { return base_ + span_ - size_; }
  size_t size() const { return size_; }
  bool intact() const {
    return std::all_of(base_, data(), [](char c) { return c == char(0xff); });
  }

 private:
  static constexpr size_t page = 4096, margin = 256;
  char* base_ = nullptr;
  size_t size_, span_ = 0;
};
