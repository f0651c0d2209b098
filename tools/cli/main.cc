#include "commands.h"

int main(int argc, char** argv) {
  return wakedb::program::run(wakedb::cli::wakedb_program(), argc, argv);
}
