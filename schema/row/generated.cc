#include <flatbuffers/flatbuffer_builder.h>
#include <fmt/format.h>
#include <wakedb/error.h>
#include <wakedb/generated.h>
#include <wakedb/limits.h>

namespace wakedb::generated {
namespace {

// A thread gives back a buffer that one large row made larger than this.
constexpr std::size_t kept_buffer_bytes = std::size_t{1} << 20;

flatbuffers::Offset<void> native(Offset offset) { return {static_cast<std::uint32_t>(offset)}; }

}  // namespace

struct Builder::State {
  flatbuffers::FlatBufferBuilder buffer;
  std::vector<Offset> elements;  // A stack: vectors of tables may hold vectors.
};

Builder::Builder(std::string_view table_name) : table_name_(table_name) {
  thread_local State state;
  state_ = &state;
  if (state.buffer.GetSize() > kept_buffer_bytes) state = State();
  state.buffer.Clear();
  state.elements.clear();
}

Offset Builder::write(const std::string& text) {
  check_room(text.size());
  return Offset{state_->buffer.CreateString(text.data(), text.size()).o};
}

void Builder::start_table() {
  check_room(0);
  table_start_ = state_->buffer.StartTable();
}

void Builder::add(std::uint16_t id, Offset offset) {
  state_->buffer.AddOffset(flatbuffers::FieldIndexToOffset(id), native(offset));
}

char* Builder::add_field(std::uint16_t id, std::size_t size, std::size_t alignment) {
  flatbuffers::FlatBufferBuilder& buffer = state_->buffer;
  buffer.Align(alignment);
  buffer.Pad(size);
  buffer.TrackField(flatbuffers::FieldIndexToOffset(id), buffer.GetSize());
  return reinterpret_cast<char*>(buffer.GetCurrentBufferPointer());
}

Offset Builder::end_table() {
  --depth_;
  return Offset{state_->buffer.EndTable(table_start_)};
}

Offset Builder::add_vector(std::size_t count, std::size_t size, std::size_t alignment,
                           char*& elements) {
  const std::size_t bytes = count * size;
  check_room(bytes);
  flatbuffers::FlatBufferBuilder& buffer = state_->buffer;
  // The length goes right before the elements, so they are aligned for it too.
  const std::size_t boundary = std::max(alignment, sizeof(std::uint32_t));
  buffer.TrackMinAlign(boundary);
  buffer.Pad(flatbuffers::PaddingBytes(buffer.GetSize() + bytes, boundary));
  std::uint8_t* first = nullptr;
  const Offset vector{buffer.CreateUninitializedVector(bytes, &first).o};
  // That has made a vector of bytes, and may have moved the buffer since it set `first`.
  std::uint8_t* const length = buffer.GetCurrentBufferPointer();
  flatbuffers::WriteScalar(length, static_cast<std::uint32_t>(count));
  elements = reinterpret_cast<char*>(length) + sizeof(std::uint32_t);
  std::fill_n(elements, bytes, '\0');
  return vector;
}

void Builder::push_element(Offset element) { state_->elements.push_back(element); }

Offset Builder::pop_elements(std::size_t count) {
  check_room(count * sizeof(Offset));
  for (std::size_t i = 0; i < count; ++i) {
    state_->buffer.PushElement(native(state_->elements.back()));
    state_->elements.pop_back();
  }
  return Offset{state_->buffer.PushElement(static_cast<std::uint32_t>(count))};
}

std::string_view Builder::finish(Offset root) {
  flatbuffers::FlatBufferBuilder& buffer = state_->buffer;
  buffer.TrackMinAlign(8);
  buffer.Finish(native(root));
  check_room(0);
  return {reinterpret_cast<const char*>(buffer.GetBufferPointer()), buffer.GetSize()};
}

void Builder::descend() {
  if (++depth_ > limits::nesting_depth) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("a row of table \"{}\" nests deeper than the limit of {}", table_name_,
                            limits::nesting_depth));
  }
}

void Builder::check_room(std::size_t bytes) const {
  if (state_->buffer.GetSize() + bytes > limits::row_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("a row of table \"{}\" is larger than the limit of {} MiB", table_name_,
                            limits::row_bytes >> 20));
  }
}

std::string flags_to_string(std::uint64_t bits, std::initializer_list<FlagName> names) {
  std::string text;
  const auto append = [&](std::string_view word) { (text += text.empty() ? "" : " ") += word; };
  for (const FlagName& flag : names) {
    if ((bits & flag.bits) != 0) append(flag.name);
    bits &= ~flag.bits;
  }
  if (bits != 0 || text.empty()) append(std::to_string(bits));
  return text;
}

}  // namespace wakedb::generated
