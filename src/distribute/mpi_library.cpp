#include "distribute/mpi_library.h"

#include <dlfcn.h>

#include <cstdlib>

#include "core/fail.h"

namespace ef {
namespace {

/// Loads the first of these that exists. Open MPI's plug-ins need its symbols to be global.
void* load_mpi(std::initializer_list<const char*> names, std::string_view package) {
  std::string reasons;
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_GLOBAL)) return library;
    reasons += fmt::format("\n  {}", dlerror());
  }
  fail(ErrorKind::Runtime,
       "Training on several processes needs the library of the MPI that launched them. Install it "
       "(on Debian and Ubuntu: apt-get install {}), or add its folder to LD_LIBRARY_PATH.{}",
       package, reasons);
}

}  // namespace

void* MpiLibrary::symbol(const char* name) const {
  if (void* address = dlsym(library_, name)) return address;
  fail(ErrorKind::Runtime, "The MPI library has no {}. Use MPICH 3.1, Open MPI 3 or a later one.",
       name);
}

template <class... Args>
void MpiLibrary::call(const char* name, Args... args) const {
  const int status = reinterpret_cast<int (*)(Args...)>(symbol(name))(args...);
  if (status != 0) fail(ErrorKind::Runtime, "{} failed with error {}.", name, status);
}

MpiLibrary::MpiLibrary() {
  // The values of mpi.h's constants are part of each library's stable binary interface.
  if (std::getenv("OMPI_COMM_WORLD_SIZE")) {
    library_ = load_mpi({"libmpi.so.40"}, "openmpi-bin");
    const auto object = [&](const char* name) { return reinterpret_cast<Word>(symbol(name)); };
    constants_ = {.world = object("ompi_mpi_comm_world"),
                  .float32 = object("ompi_mpi_float"),
                  .float64 = object("ompi_mpi_double"),
                  .int64 = object("ompi_mpi_int64_t"),
                  .byte = object("ompi_mpi_byte"),
                  .sum = object("ompi_mpi_op_sum"),
                  .max = object("ompi_mpi_op_max"),
                  .in_place = 1,
                  .no_status = 0};
  } else {
    library_ = load_mpi({"libmpi.so.12", "libmpich.so.12"}, "mpich");
    constants_ = {.world = 0x44000000,
                  .float32 = 0x4c00040a,
                  .float64 = 0x4c00080b,
                  .int64 = 0x4c00083a,
                  .byte = 0x4c00010d,
                  .sum = 0x58000003,
                  .max = 0x58000001,
                  .in_place = ~Word{0},
                  .no_status = 1};
  }
  all_reduce_ = reinterpret_cast<decltype(all_reduce_)>(symbol("MPI_Iallreduce"));
  broadcast_ = reinterpret_cast<decltype(broadcast_)>(symbol("MPI_Ibcast"));
  test_ = reinterpret_cast<decltype(test_)>(symbol("MPI_Test"));

  constexpr int kThreadSerialized = 2;
  int provided = 0;
  call<int*, char***>("MPI_Init_thread", nullptr, nullptr, kThreadSerialized, &provided);
  call("MPI_Comm_rank", constants_.world, &rank_);
  call("MPI_Comm_size", constants_.world, &size_);
}

MpiLibrary::Word MpiLibrary::start_all_reduce(void* data, int count, DType dtype,
                                              Combine combine) const {
  const Word type = dtype == float32   ? constants_.float32
                    : dtype == float64 ? constants_.float64
                                       : constants_.int64;
  const Word op = combine == Combine::Sum ? constants_.sum : constants_.max;
  Word request = 0;
  all_reduce_(constants_.in_place, data, count, type, op, constants_.world, &request);
  return request;
}

MpiLibrary::Word MpiLibrary::start_broadcast(void* data, int bytes, int root) const {
  Word request = 0;
  broadcast_(data, bytes, constants_.byte, root, constants_.world, &request);
  return request;
}

bool MpiLibrary::done(Word& request) const {
  int finished = 0;
  test_(&request, &finished, constants_.no_status);
  return finished != 0;
}

void MpiLibrary::finalize() const { call("MPI_Finalize"); }

}  // namespace ef
