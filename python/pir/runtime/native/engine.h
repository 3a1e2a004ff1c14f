// What all calls of one model share.
#pragma once

#include "header.h"
#include "hosting.h"
#include "library.h"
#include "thread_pool.h"
#include "weights.h"

namespace pir {

struct Engine {
  const std::vector<Header::Output> &results;
  const Header::Variant &variant;
  Library library;
  Weights weights;
  ThreadPool pool;
  int64_t memory_limit; // bytes for each call
  double timeout;       // seconds for each call; may be infinite
  PirCollective collective;
};

} // namespace pir
