// Wraps the file SUBMISSION, whose entry function is ENTRY, as a library that record.c can call.

#include <stdint.h>
#include <string.h>
#include <utility>

#include SUBMISSION

template <class T> static T from_word(uint64_t word)
{
    T value;
    memcpy(&value, &word, sizeof value);
    return value;
}

template <class... T, size_t... I>
static void call_with(void (*entry)(T...), const uint64_t *words, std::index_sequence<I...>)
{
    entry(from_word<T>(words[I])...);
}

template <class... T> static void call_with(void (*entry)(T...), const uint64_t *words)
{
    call_with(entry, words, std::index_sequence_for<T...>{});
}

extern "C" void record_call(const uint64_t *words)
{
    call_with(ENTRY, words);
}
