// A file's code for this CPU, ready to be called from any number of threads.
#pragma once

#include <memory>
#include <vector>

#include "engine.h"
#include "file.h"
#include "gpu/runner.h"
#include "hosting.h"
#include "keys.h"
#include "session.h"
#include "signature.h"

// In no namespace, since `pir.h` declares it.
struct PirModel {
  // `options` must be valid, and give the threads.
  PirModel(std::shared_ptr<const pir::File> file, const PirOptions &options,
           PirCollective collective);

  const pir::Header &header() const { return file_->header(); }
  const pir::Signature &signature() const { return signature_; }
  const pir::Engine &engine() const { return engine_; }
  pir::gpu::Runner &gpu() { return *gpu_; }

  // As `pir_host_run`, but it throws.
  void run(const PirTensor *inputs, size_t input_count, PirTensor *outputs, size_t output_count,
           const PirHooks &hooks);
  int64_t draw_key() { return keys_.draw(); }
  void release_memory();

private:
  using OwnedSession = std::unique_ptr<pir::Session>;

  OwnedSession take_session();
  void call(pir::Session &session, const PirTensor *inputs, const PirHooks &hooks);
  void deliver(pir::Session &session, PirTensor *outputs) const;

  std::shared_ptr<const pir::File> file_;
  pir::Signature signature_;
  pir::Engine engine_;
  pir::Keys keys_;
  std::optional<pir::gpu::Runner> gpu_;
  std::vector<OwnedSession> idle_;
};
