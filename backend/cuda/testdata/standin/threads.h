// Runs a grid of CUDA threads on one CPU thread, as fibers.
//
// A fiber runs until it must wait. Fibers take turns in a shuffled order, and a
// block gets as far ahead of the others as it can, so a missing barrier shows.
#pragma once
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "memory.h"

// Saves the callee-saved registers and the stack in *from, and resumes to.
// swapcontext would make a system call each time.
extern "C" void switch_stack(void** from, void* to);
asm(R"(
  .text
  .local switch_stack
switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
)");

struct Dim {
  unsigned x;
};
inline Dim threadIdx, blockIdx, blockDim;

struct Barrier {
  unsigned size = 0, arrived = 0, round = 0;
};

struct Warp {
  Barrier barrier{32};
  uint64_t values[2][32];  // of even and odd rounds
};

struct Block;

struct Fiber {
  void* stack;
  unsigned index;
  Block* block;
  const Barrier* barrier = nullptr;  // at which it waits for the end of round
  unsigned round = 0;
  bool done = false;
};

struct Block {
  unsigned index;
  Barrier barrier;
  std::vector<Warp> warps;
  std::vector<Fiber> fibers;
  Memory shared;

  Block(unsigned index, size_t shared_bytes)
      : index(index), barrier{blockDim.x}, warps(blockDim.x / 32), shared(shared_bytes) {}
};

class Grid {
 public:
  static inline Grid* current;
  Fiber* fiber = nullptr;  // the one that runs
  uint64_t events = 0;     // counts all that might let a waiting fiber go on

  explicit Grid(std::function<void()> kernel) : kernel_(std::move(kernel)) { current = this; }

  // Runs some blocks at once. Returns what went wrong, or null.
  const char* run(unsigned first, unsigned count, size_t shared_bytes) {
    static std::vector<char> stacks;
    stacks.resize(std::max(stacks.size(), stack_bytes * count * blockDim.x));
    char* top = stacks.data();
    std::vector<std::unique_ptr<Block>> blocks;
    for (unsigned b = 0; b < count; b++) {
      Block& block = *blocks.emplace_back(std::make_unique<Block>(first + b, shared_bytes));
      for (unsigned t = 0; t < blockDim.x; t++) block.fibers.push_back({new_stack(top += stack_bytes), t, &block});
    }
    for (live_ = count * blockDim.x; live_ > 0;) {
      uint64_t before = events;
      std::shuffle(blocks.begin(), blocks.end(), random_);
      for (auto& block : blocks) advance(*block);
      if (events == before) return "the threads wait for each other";
    }
    bool intact = std::all_of(blocks.begin(), blocks.end(), [](auto& block) { return block->shared.intact(); });
    return intact ? nullptr : "a write before the start of shared memory";
  }

  void yield() { switch_stack(&fiber->stack, scheduler_); }

  void meet(Barrier& barrier) {
    fiber->barrier = &barrier, fiber->round = barrier.round, events++;
    if (++barrier.arrived == barrier.size) barrier.arrived = 0, barrier.round++;
    yield();
  }

 private:
  // Not a multiple of the page size, or the tops of all stacks would share a few cache lines.
  static constexpr size_t stack_bytes = 8192 + 320;

  static void* new_stack(char* top) {
    void** frame = (void**)top - 8;  // six registers, the entry, and a slot that keeps the alignment
    frame[6] = (void*)+[] {
      current->kernel_();
      current->fiber->done = true, current->live_--, current->events++;
      current->yield();
    };
    return frame;
  }

  void advance(Block& block) {
    blockIdx.x = block.index;
    size_t n = block.fibers.size();  // a power of two, so an odd stride visits all
    for (uint64_t before = events - 1; events != before;) {
      before = events;
      size_t at = random_(), stride = random_() | 1;
      for (size_t i = 0; i < n; i++, at += stride) {
        fiber = &block.fibers[at & (n - 1)];
        if (fiber->done || (fiber->barrier && fiber->barrier->round == fiber->round)) continue;
        fiber->barrier = nullptr, threadIdx.x = fiber->index;
        switch_stack(&scheduler_, fiber->stack);
      }
    }
  }

  static inline std::minstd_rand random_;
  std::function<void()> kernel_;
  void* scheduler_ = nullptr;
  unsigned live_ = 0;
};
