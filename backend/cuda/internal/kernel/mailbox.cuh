// How the blocks of a team exchange their shares of a value.
//
// Each word of a mailbox has 32 bits of data and the number of the step that
// wrote them. A reader waits for that number in the very words that it needs,
// so an exchange costs one trip through the L2 cache, with no fence and no
// grid barrier. Even and odd steps use different mailboxes. Two are enough,
// because every block has a share: none can send step t+2 before all have sent
// t+1, and so have finished reading t.
#pragma once
#include "hardware.cuh"

template <class T>
constexpr int words_in = sizeof(T) / sizeof(unsigned);

template <class T>
INLINE void send(u64* mailbox, unsigned stamp, int i, T value) {
  unsigned data[words_in<T>];
  memcpy(data, &value, sizeof value);
#pragma unroll
  for (int w = 0; w < words_in<T>; w++) post(mailbox + i * words_in<T> + w, u64(stamp) << 32 | data[w]);
}

// receive takes n values, in pairs of words.
template <class T>
INLINE void receive(T* y, const u64* mailbox, unsigned stamp, int n, int lane, int crew) {
  constexpr int in_flight = 4;
  int words = n * words_in<T>, hop = 2 * crew;
  Span{2 * lane, words, in_flight * hop}.each([&](int first) {
    Pair pairs[in_flight] = {};
    for (;; spin()) {
#pragma unroll
      for (int q = 0; q < in_flight; q++) {
        if (first + q * hop < words) pairs[q] = peek(mailbox + first + q * hop);
      }
      bool arrived = true;
#pragma unroll
      for (int q = 0; q < in_flight; q++) {
        int w = first + q * hop;
        arrived &= (w >= words) | (unsigned(pairs[q].even >> 32) == stamp);
        arrived &= (w + 1 >= words) | (unsigned(pairs[q].odd >> 32) == stamp);
      }
      if (arrived) break;
    }
#pragma unroll
    for (int q = 0; q < in_flight; q++) {
      int w = first + q * hop;
      if (w < words) ((unsigned*)y)[w] = pairs[q].even;
      if (w + 1 < words) ((unsigned*)y)[w + 1] = pairs[q].odd;
    }
  });
}
