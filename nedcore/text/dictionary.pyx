"""Dictionary encoding of string columns, without a Python string per row.

The dictionary is a hash table with linear probing (Knuth, The Art of Computer Programming 3,
section 6.4) and a load factor of at most 0.5. Unlike Arrow's ``dictionary_encode`` it persists
across blocks, so a file is neither loaded whole nor hashed twice. The strings are sorted by an MSD
radix sort with cached key bytes (Kärkkäinen and Rantala, "Engineering radix sort for strings",
2008).
"""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, free_arena, reserve_memory
from nedcore.runtime.checks cimport get_data
from nedcore.runtime.common cimport prefetch
from nedcore.runtime.random cimport mix_bits
from nedcore.text.string_array cimport StringColumn, check_string_column

import os

import numpy as np

cdef enum:
    BATCH = 64  # lookups whose cache misses overlap
    MAX_DIGITS = 19  # of a 64-bit integer
    SMALL_TABLE = 1 << 16  # A table with fewer slots grows by a factor of 4 instead of 2.
    KEY_BYTES = 7  # string bytes per sort key; the key's last byte is the remaining length
    MAX_INSERTION_SORT = 24  # Up to this count, insertion sort is faster than a radix pass.


def parse_integers(const int32_t[::1] offsets not None, const uint8_t[::1] data not None):
    """Return the fields as int32 or int64, or None unless each equals ``str(int(field))``."""
    cdef StringColumn fields = check_string_column(offsets, data)
    result = np.empty(fields.count, np.int64)
    cdef int64_t[::1] values = result
    cdef Py_ssize_t i, j, start, end
    cdef uint64_t value, digit, bits = 0
    cdef bint is_negative, is_invalid = False
    with nogil:
        for i in range(fields.count):
            start, end = fields.offsets[i], fields.offsets[i + 1]
            is_negative = end > start and fields.data[start] == c"-"
            start += is_negative
            if not 0 < end - start <= MAX_DIGITS or (
                fields.data[start] == c"0" and (is_negative or end - start > 1)
            ):
                is_invalid = True
                break
            value = 0
            for j in range(start, end):
                digit = <uint64_t>fields.data[j] - c"0"
                is_invalid |= digit > 9
                value = 10 * value + digit
            is_invalid |= value > <uint64_t>INT64_MAX + is_negative
            if is_invalid:
                break
            bits |= value
            values[i] = <int64_t>(0 - value if is_negative else value)
    if is_invalid:
        return None
    return result if bits >> 31 else result.astype(np.int32)


cdef struct Slot:
    uint32_t hash
    int32_t code_plus_one  # 0 in an empty slot
    int64_t start  # the string's offset in `storage`


cdef struct Header:  # precedes each string in `storage`
    int32_t size, code


cdef struct Entry:
    uint64_t key
    const uint8_t* text


cdef inline Header get_header(const uint8_t* text) noexcept nogil:
    cdef Header header
    memcpy(&header, text - sizeof(Header), sizeof(Header))
    return header


cdef inline uint64_t make_sort_key(const uint8_t* text, Py_ssize_t depth) noexcept nogil:
    """Return a key that sorts like the bytes from `depth` on. Only longer strings can tie."""
    cdef Py_ssize_t i, remaining = get_header(text).size - depth
    cdef uint64_t key = 0
    for i in range(min(remaining, <Py_ssize_t>KEY_BYTES)):
        key |= <uint64_t>text[depth + i] << 8 * (KEY_BYTES - i)
    return key | <uint64_t>min(remaining, <Py_ssize_t>KEY_BYTES + 1)


cdef int sort_by_top_bits(
    Entry* entries, Entry* buffer, Py_ssize_t count, uint64_t differing_bits
) noexcept nogil:
    """Sort by the highest `differing_bits` of the keys. Return the count of unsorted low bits."""
    cdef Py_ssize_t i, j
    cdef Entry entry
    cdef int32_t[257] starts
    cdef int shift = 0
    if count <= MAX_INSERTION_SORT:
        for i in range(1, count):
            entry, j = entries[i], i
            while j and entries[j - 1].key > entry.key:
                entries[j] = entries[j - 1]
                j -= 1
            entries[j] = entry
        return 0
    while differing_bits >> shift > 255:
        shift += 1
    memset(starts, 0, sizeof(starts))
    for i in range(count):
        starts[(entries[i].key >> shift & 255) + 1] += 1
    for i in range(256):
        starts[i + 1] += starts[i]
    for i in range(count):
        j = entries[i].key >> shift & 255
        buffer[starts[j]] = entries[i]
        starts[j] += 1
    memcpy(entries, buffer, count * sizeof(Entry))
    return shift


cdef void sort_strings(
    Entry* entries, Entry* buffer, Py_ssize_t count, Py_ssize_t depth
) noexcept nogil:
    """Sort distinct strings with a common prefix, whose keys cache the bytes just before `depth`.

    A bucket with more than half of the strings is handled by iteration, to bound the recursion.
    """
    cdef Py_ssize_t i, first, large_start, large_count
    cdef uint64_t differing_bits
    cdef int shift
    while count > 1:
        differing_bits = 0
        for i in range(count):
            differing_bits |= entries[i].key ^ entries[0].key
        if differing_bits == 0:
            for i in range(count):
                entries[i].key = make_sort_key(entries[i].text, depth)
            depth += KEY_BYTES
            continue
        shift = sort_by_top_bits(entries, buffer, count, differing_bits)
        first = large_start = large_count = 0
        for i in range(1, count + 1):
            if i == count or (entries[i].key ^ entries[first].key) >> shift:
                if 2 * (i - first) > count:
                    large_start, large_count = first, i - first
                elif i - first > 1:
                    sort_strings(entries + first, buffer, i - first, depth)
                first = i
        entries, count = entries + large_start, large_count


cdef inline uint32_t hash_string(
    const uint8_t* text, Py_ssize_t size, uint64_t seed
) noexcept nogil:
    cdef uint64_t word = 0, state = seed + size
    cdef Py_ssize_t i = 0
    if size < 8:
        for i in range(size):
            word = word << 8 | text[i]
    else:
        while i + 8 < size:
            memcpy(&word, text + i, 8)
            state = mix_bits(state ^ word)
            i += 8
        memcpy(&word, text + size - 8, 8)
    return <uint32_t>mix_bits(state ^ word)


cdef class Vocabulary:
    """Assigns codes to distinct strings in order of first occurrence. Not thread-safe."""

    cdef Arena slot_arena, string_arena
    cdef Slot* slots
    cdef uint8_t* storage  # a header and a string per code, in code order
    cdef Py_ssize_t capacity, used_bytes, byte_capacity
    cdef uint64_t seed
    cdef readonly Py_ssize_t count

    def __cinit__(self):
        self.seed = int.from_bytes(os.urandom(8))  # prevents hash flooding

    def __dealloc__(self):
        free_arena(&self.slot_arena)
        free_arena(&self.string_arena)

    def get_strings(self):
        """Return a list of the strings, in code order."""
        cdef const uint8_t* text = self.storage
        cdef Py_ssize_t size
        texts = []
        for _ in range(self.count):
            text += sizeof(Header)
            size = get_header(text).size
            texts.append(PyUnicode_DecodeUTF8(<char*>text, size, NULL))
            text += size
        return texts

    def compute_ranks(self):
        """Return each code's int32 rank in UTF-8 byte order, which equals Python's string order."""
        result = np.empty(self.count, np.int32)
        cdef int32_t* ranks = <int32_t*>get_data[int32_t](result, self.count)
        cdef const uint8_t* text = self.storage
        cdef Entry* entries
        cdef Py_ssize_t i
        cdef Arena arena
        arena.count = 0
        try:
            with nogil:
                entries = <Entry*>allocate(&arena, 2 * self.count, sizeof(Entry))
                for i in range(self.count):
                    text += sizeof(Header)
                    entries[i] = Entry(make_sort_key(text, 0), text)
                    text += get_header(text).size
                sort_strings(entries, entries + self.count, self.count, KEY_BYTES)
                for i in range(self.count):
                    ranks[get_header(entries[i].text).code] = i
        finally:
            free_arena(&arena)
        return result

    def encode(self, const int32_t[::1] offsets not None, const uint8_t[::1] data not None):
        """Return an int32 code per field."""
        cdef StringColumn fields = check_string_column(offsets, data)
        result = np.empty(fields.count, np.int32)
        cdef int32_t[::1] codes = result
        cdef const int32_t* starts
        cdef uint32_t[BATCH] hashes
        cdef Py_ssize_t i, size, first = 0
        with nogil:
            while first < fields.count:
                starts, size = fields.offsets + first, min(<Py_ssize_t>BATCH, fields.count - first)
                self.reserve_capacity(size, starts[size] - starts[0] + size * sizeof(Header))
                for i in range(size):
                    hashes[i] = hash_string(
                        fields.data + starts[i], starts[i + 1] - starts[i], self.seed
                    )
                    prefetch(&self.slots[hashes[i] & (self.capacity - 1)])
                for i in range(size):
                    prefetch(self.storage + self.slots[hashes[i] & (self.capacity - 1)].start)
                for i in range(size):
                    codes[first + i] = self.intern(
                        fields.data + starts[i], starts[i + 1] - starts[i], hashes[i]
                    )
                first += size
        return result

    cdef inline int32_t intern(
        self, const uint8_t* text, Py_ssize_t size, uint32_t hash
    ) noexcept nogil:
        cdef Py_ssize_t index = hash & (self.capacity - 1)
        cdef Slot* slot = &self.slots[index]
        while slot.code_plus_one:
            if (
                slot.hash == hash and get_header(self.storage + slot.start).size == size
                and memcmp(self.storage + slot.start, text, size) == 0
            ):
                return slot.code_plus_one - 1
            index = (index + 1) & (self.capacity - 1)
            slot = &self.slots[index]
        cdef Header header = Header(size, self.count)
        self.count += 1
        slot[0] = Slot(hash, self.count, self.used_bytes + sizeof(Header))
        memcpy(self.storage + self.used_bytes, &header, sizeof(Header))
        memcpy(self.storage + slot.start, text, size)
        self.used_bytes = slot.start + size
        return slot.code_plus_one - 1

    cdef int reserve_capacity(self, Py_ssize_t count, Py_ssize_t size) except -1 nogil:
        """Ensure capacity for `count` new strings with `size` bytes in total."""
        cdef Py_ssize_t i, index, growth = 4 if self.capacity < SMALL_TABLE else 2
        cdef Py_ssize_t capacity = max(growth * self.capacity, 4 * BATCH)
        cdef Arena new_arena
        cdef uint8_t* storage
        if self.count + count >= INT32_MAX:
            raise ValueError("the number of distinct names exceeds the limit of 2**31")
        if self.used_bytes + size > self.byte_capacity:
            new_arena.count = 0
            storage = <uint8_t*>reserve_memory(&new_arena, 2 * (self.used_bytes + size), 1)
            if self.used_bytes:
                memcpy(storage, self.storage, self.used_bytes)
            free_arena(&self.string_arena)
            self.string_arena, self.storage = new_arena, storage
            self.byte_capacity = 2 * (self.used_bytes + size)
        if 2 * (self.count + count) <= self.capacity:
            return 0
        new_arena.count = 0
        cdef Slot* slots = <Slot*>allocate_zeros(&new_arena, capacity, sizeof(Slot))
        for i in range(self.capacity):
            if self.slots[i].code_plus_one:
                index = self.slots[i].hash & (capacity - 1)
                while slots[index].code_plus_one:
                    index = (index + 1) & (capacity - 1)
                slots[index] = self.slots[i]
        free_arena(&self.slot_arena)
        self.slot_arena, self.slots, self.capacity = new_arena, slots, capacity
        return 0
