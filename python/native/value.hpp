/* Values: the library's immutable arrays, each released with its last reference. A call holds
 * references to its operands, since another thread may run while it waits. */
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "stay.hpp"

namespace jitweld
{

/* Owns a handle, which may be none or an error value. */
class Handle
{
  public:
    explicit Handle(jw_array owned) : array(owned) {}
    ~Handle();
    Handle(const Handle &) = delete;
    Handle &operator=(const Handle &) = delete;

    operator jw_array() const { return array; }

    /* The least and the greatest of integers that came from the host. */
    std::optional<std::pair<int64_t, int64_t>> bounds;

  private:
    friend class Value;
    jw_array array;
    size_t references = 1;
};

/* Shares a Handle, or is null. The GIL guards the count, which unlike std::shared_ptr's need not be
 * atomic. So no Value may be copied in a stay. */
class Value
{
  public:
    Value(std::nullptr_t = nullptr) {}
    explicit Value(jw_array owned) : shared(new Handle(owned)) {}
    Value(Value &&other) noexcept { swap(other); }
    Value(const Value &other) : shared(other.shared)
    {
        if (shared)
            shared->references++;
    }
    ~Value()
    {
        if (shared && --shared->references == 0)
            delete shared;
    }
    Value &operator=(Value other) noexcept
    {
        swap(other);
        return *this;
    }

    void swap(Value &other) noexcept { std::swap(shared, other.shared); }
    explicit operator bool() const { return shared; }
    Handle &operator*() const { return *shared; }
    Handle *operator->() const { return shared; }
    bool operator==(const Value &other) const { return shared == other.shared; }
    bool operator!=(const Value &other) const { return shared != other.shared; }

  private:
    Handle *shared = nullptr;
};

inline Value adopt(jw_array result) { return Value(jw_adopt(result)); }

template <class Work> Value compute(Work work) { return in_stay(work, adopt); }

inline bool have_one_shape(jw_array a, jw_array b)
{
    jw_shape first = jw_shape_of(a), second = jw_shape_of(b);
    return std::equal(first.dim, first.dim + first.rank, second.dim, second.dim + second.rank);
}

/* An array, or a number as a weak scalar. Null for any other object. */
Value known_value(nb::handle given, nb::handle beside = {});

/* The same, but lists and NumPy's arrays are uploaded, to the device of the array `beside`. */
Value value_or_null(nb::handle given, nb::handle beside = {});
Value value_of(nb::handle given, nb::handle beside = {}); /* which raises TypeError instead */

} // namespace jitweld
