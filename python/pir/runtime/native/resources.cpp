#include "resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <memory>
#include <vector>

#include "thread_pool.h"

namespace pir {
namespace {

// Empty if it cannot be read.
std::string contents_of(const std::string &path) {
  std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "re"), std::fclose);
  std::string contents;
  for (int each; file && (each = std::fgetc(file.get())) != EOF;)
    contents += static_cast<char>(each);
  return contents;
}

std::string take_until(char separator, std::string &text) {
  size_t end = std::min(text.find(separator), text.size());
  std::string taken = text.substr(0, end);
  text.erase(0, end + 1);
  return taken;
}

// The folder of each control group around this process, in either version of the interface.
std::vector<std::string> groups(const std::string &root, const std::string &controller) {
  std::vector<std::string> folders;
  for (std::string lines = contents_of(root + "/proc/self/cgroup"); !lines.empty();) {
    take_until(':', lines);
    std::string controllers = take_until(':', lines), path = take_until('\n', lines) + "/";
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == path.npos)
      continue;
    std::string top = root + "/sys/fs/cgroup/" + (controllers.empty() ? "" : controller);
    for (size_t end = 0; (end = path.find('/', end)) != path.npos; ++end)
      folders.push_back(top + path.substr(0, end + 1));
  }
  return folders;
}

// The text of two files, of which each version of the interface has one.
std::string setting(const std::string &group, const char *name, const char *older_name) {
  return contents_of(group + name) + contents_of(group + older_name);
}

} // namespace

// Where there is no limit, the files say "max" or -1.
int64_t cap_cores(const std::string &root, int64_t most) {
  for (const std::string &group : groups(root, "cpu")) {
    std::string words =
        setting(group, "cpu.max", "cpu.cfs_quota_us") + contents_of(group + "cpu.cfs_period_us");
    int64_t quota, period;
    if (std::sscanf(words.c_str(), "%" SCNd64 "%" SCNd64, &quota, &period) == 2 && quota > 0 &&
        period > 0)
      most = std::min(most, (quota - 1) / period + 1);
  }
  return most;
}

int64_t cap_memory(const std::string &root, int64_t most) {
  for (const std::string &group : groups(root, "memory")) {
    std::string words = setting(group, "memory.max", "memory.limit_in_bytes");
    if (int64_t limit; std::sscanf(words.c_str(), "%" SCNd64, &limit) == 1 && limit > 0)
      most = std::min(most, limit);
  }
  return most;
}

int64_t usable_cores() {
  Affinity cores{};
  sched_getaffinity(0, sizeof cores, cores.data());
  return cap_cores("", std::max(CPU_COUNT_S(sizeof cores, cores.data()), 1));
}

int64_t usable_memory() { return cap_memory("", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)); }

} // namespace pir
