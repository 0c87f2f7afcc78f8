#include "cpu/prefetch.h"

#include <utility>

namespace ef::cpu {
namespace {

constinit thread_local Upcoming* upcoming_of_thread = nullptr;

}  // namespace

Upcoming::Upcoming() : outer_(std::exchange(upcoming_of_thread, this)) {}

Upcoming::~Upcoming() { upcoming_of_thread = outer_; }

Upcoming* Upcoming::on_this_thread() { return upcoming_of_thread; }

}  // namespace ef::cpu
