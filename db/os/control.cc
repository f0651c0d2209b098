#include "os/control.h"

#include "os/bytes.h"
#include "os/hash.h"

namespace wakedb::detail {

void Control::publish(Place place) {
  const Place before = raise_to(published, place);
  if (before >= place) return;
  if (record_end.load() > before) on_record.wake();
  on_frame.wake();
}

void Control::set_synced(Place place) {
  synced = place;
  synced_check = hash(bytes_of(place), header.database_id);
}

Place synced_according_to(const Control& stale, std::uint64_t database_id) {
  const Place place = stale.synced;
  return stale.synced_check == hash(bytes_of(place), database_id) ? place : 0;
}

}  // namespace wakedb::detail
