#include "holes.h"

namespace pir {

char *Holes::take(size_t bytes) {
  auto best = holes_.end();
  for (auto hole = holes_.begin(); hole != holes_.end(); ++hole)
    if (hole->bytes >= bytes && (best == holes_.end() || hole->bytes < best->bytes))
      best = hole;
  if (best == holes_.end())
    return nullptr;
  char *data = best->data;
  *best = {data + bytes, best->bytes - bytes};
  if (best->bytes == 0)
    holes_.erase(best);
  return data;
}

void Holes::add(char *data, size_t bytes) {
  auto next = first_from(holes_, data);
  bool joins_next = next != holes_.end() && data + bytes == next->data;
  if (joins_next)
    bytes += next->bytes;
  if (next != holes_.begin() && next[-1].data + next[-1].bytes == data) {
    next[-1].bytes += bytes;
    if (joins_next)
      holes_.erase(next);
  } else if (joins_next) {
    *next = {data, bytes};
  } else {
    holes_.insert(next, {data, bytes});
  }
}

} // namespace pir
