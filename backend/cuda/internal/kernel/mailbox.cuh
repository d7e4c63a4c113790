// How the blocks of a team exchange their shares of a value.
//
// Each word of a mailbox has 32 bits of data and the number of the step that
// wrote them. A reader waits for that number in the very words that it needs,
// so an exchange costs one trip through the L2 cache, with no fence and no
// grid barrier. Even and odd steps use different mailboxes. Two are enough,
// because every block has a share: none can send step t+2 before all have sent
// t+1, and so have finished reading t.
#pragma once
#include "opcode.cuh"

template <class T>
constexpr int words_in = sizeof(T) / sizeof(unsigned);

template <class T>
INLINE void send(u64* mailbox, unsigned stamp, const T* x, Span span) {
  span.each([&](int i) {
    unsigned data[words_in<T>];
    T value = x[i];
    memcpy(data, &value, sizeof value);
#pragma unroll
    for (int w = 0; w < words_in<T>; w++) post(mailbox + i * words_in<T> + w, u64(stamp) << 32 | data[w]);
  });
}

template <class T>
INLINE void receive(T* y, const u64* mailbox, unsigned stamp, Span span) {
  constexpr int in_flight = 4;
  Span{span.first, span.end, in_flight * span.stride}.each([&](int first) {
    unsigned data[in_flight][words_in<T>];
    for (;; spin()) {
      u64 words[in_flight][words_in<T>];
#pragma unroll
      for (int q = 0; q < in_flight; q++) {
        int i = first + q * span.stride;
#pragma unroll
        for (int w = 0; w < words_in<T>; w++) {
          words[q][w] = i < span.end ? peek(mailbox + i * words_in<T> + w) : u64(stamp) << 32;
        }
      }
      bool arrived = true;
#pragma unroll
      for (int q = 0; q < in_flight; q++) {
#pragma unroll
        for (int w = 0; w < words_in<T>; w++) {
          arrived &= unsigned(words[q][w] >> 32) == stamp;
          data[q][w] = unsigned(words[q][w]);
        }
      }
      if (arrived) break;
    }
#pragma unroll
    for (int q = 0; q < in_flight; q++) {
      T value;
      memcpy(&value, data[q], sizeof value);
      if (first + q * span.stride < span.end) y[first + q * span.stride] = value;
    }
  });
}
