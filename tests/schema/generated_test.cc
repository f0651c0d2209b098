#include <gtest/gtest.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <cmath>
#include <ranges>

#include "every_kind.wakedb.h"
#include "orchestrator.wakedb.h"
#include "support/errors.h"
#include "support/files.h"

namespace wakedb {
namespace {

namespace app = kinds::v1;
using testing::throws;

static_assert(TypedTable<app::SampleTable> && !TypedIndex<app::SampleTable>);
static_assert(TypedIndex<decltype(app::samples.by_word)>);
static_assert(
    std::is_same_v<app::SampleTable::Key,
                   std::tuple<std::string_view, std::uint64_t, app::Color, detail::ByteSpan>>);
static_assert(
    std::is_same_v<decltype(app::samples.by_word)::Key, std::tuple<std::string_view, double>>);
static_assert(std::is_aggregate_v<app::Sample> && std::is_trivially_copyable_v<app::SampleView>);
static_assert(std::ranges::forward_range<generated::VectorView<std::string_view>>);

// The view lasts until the next record is encoded.
template <typename Table>
typename Table::View encoded(Table /*table*/, const typename Table::Record& record) {
  return Table::View::of(Table::encode_record(record));
}

app::Sample full_sample() {
  return {.name = "web",
          .id = 7,
          .color = app::Color::Red,
          .raw = {0, 255},
          .flag = false,
          .i8 = 127,
          .u8 = 1,
          .i16 = -300,
          .u16 = 65535,
          .i32 = 5,
          .u32 = 6,
          .i64 = INT64_MAX,
          .u64 = 8,
          .f32 = 1.5F,
          .f64 = 1e-300,
          .not_a_number = 2,
          .lowest = 3,
          .maybe = 0,
          .maybe_color = app::Color::Green,
          .access = app::Access::Read | app::Access::Top,
          .small = app::Small::One,
          .note = std::string("a\0b", 3),
          .blob = {{1, 2, 3}},
          .words = {{"one", "", "three"}},
          .flags = {{true, false, true}},
          .longs = {{-1, INT64_MIN}},
          .colors = {{app::Color::Blue, app::Color::EOF_}},
          .line = app::Line{.from = {1, 2.5}, .to = {-3, 4.5}, .dashed = true},
          .points = {{{1, 2}, {3, 4}, {5, 6}}},
          .label = app::Label{"first"},
          .labels = {{app::Label{"second"}, app::Label{""}}},
          .foreign = app::geometry_Label{"far"},
          .nothing = app::Nothing{},
          .tree = app::Tree{.value = 1,
                            .left = app::Tree{.value = 2},
                            .children = std::vector<app::Tree>{{.value = 3}, {.value = 4}},
                            .forest = app::Forest{.tallest = app::Tree{.value = 5}}}};
}

TEST(Generated, EveryKindOfFieldComesBack) {
  const app::Sample sample = full_sample();
  app::Sample copy = encoded(app::samples, sample).to_value();
  EXPECT_TRUE(copy == sample);
  copy.tree->forest->tallest->value = 6;
  EXPECT_FALSE(copy == sample);
}

TEST(Generated, TypedAndUntypedRowsAgree) {
  const TableDef& table = app::samples.table_definition();
  const Row typed{&table, app::SampleTable::encode_record(full_sample())};
  verify_row(typed);
  const RowBuffer untyped = row_from_json(table, to_json(typed));
  EXPECT_TRUE(equal(typed, untyped.row()));
  EXPECT_TRUE(app::SampleView::of(untyped.row().bytes).to_value() == full_sample());
}

TEST(Generated, ViewsReadEveryKindInPlace) {
  const std::string_view bytes = app::SampleTable::encode_record(full_sample());
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(bytes.data()) % 8, 0U);
  const auto view = app::SampleView::of(bytes);
  EXPECT_EQ(view.name(), "web");
  EXPECT_EQ(view.name().data(), bytes.data() + bytes.find("web"));
  EXPECT_EQ(view.raw()[1], 255);
  EXPECT_FALSE(view.flag());
  EXPECT_EQ(view.i16(), -300);
  EXPECT_EQ(view.f64(), 1e-300);
  EXPECT_EQ(view.maybe(), 0);
  EXPECT_EQ(view.note().size(), 3U);
  EXPECT_EQ(std::vector(view.words().begin(), view.words().end()),
            (std::vector<std::string_view>{"one", "", "three"}));
  EXPECT_TRUE(view.flags()[2]);
  EXPECT_EQ(view.longs()[1], INT64_MIN);
  EXPECT_EQ(view.line()->to.y, 4.5);
  EXPECT_EQ(view.points()[2].x, 5);
  EXPECT_EQ(view.labels()[0].text(), "second");
  EXPECT_EQ(view.tree()->children()[1].value(), 4);
  EXPECT_EQ(view.tree()->forest()->tallest()->value(), 5);
}

TEST(Generated, DefaultsAreExactAndTakeNoSpace) {
  const std::string_view bytes = app::SampleTable::encode_record({});
  const auto view = app::SampleView::of(bytes);
  EXPECT_LE(bytes.size(), 48U);
  EXPECT_EQ(view.color(), app::Color::Blue);
  EXPECT_TRUE(view.flag());
  EXPECT_EQ(view.i8(), -128);
  EXPECT_EQ(view.i32(), INT32_MIN);
  EXPECT_EQ(view.u32(), UINT32_MAX);
  EXPECT_EQ(view.i64(), INT64_MIN);
  EXPECT_EQ(view.u64(), UINT64_MAX);
  EXPECT_EQ(view.f32(), 0.1F);
  EXPECT_TRUE(std::isnan(view.not_a_number()));
  EXPECT_EQ(view.lowest(), -INFINITY);
  EXPECT_EQ(view.access(), app::Access::Write);
}

TEST(Generated, AbsentAndEmptyStayApart) {
  const auto absent = encoded(app::samples, {});
  EXPECT_TRUE(absent.has_name() && absent.has_raw());
  EXPECT_FALSE(absent.has_note() || absent.has_blob() || absent.has_words() || absent.has_maybe());
  EXPECT_NE(absent.note().data(), nullptr);
  EXPECT_TRUE(absent.words().empty() && absent.words().begin() == absent.words().end());
  EXPECT_FALSE(absent.line() || absent.label() || absent.maybe());
  EXPECT_FALSE(absent.to_value().note);

  app::Sample record{.not_a_number = 0, .note = ""};
  record.blob.emplace();
  record.words.emplace();
  record.points.emplace();
  const auto empty = encoded(app::samples, record);
  EXPECT_TRUE(empty.has_note() && empty.has_blob() && empty.has_words() && empty.has_points());
  EXPECT_TRUE(empty.to_value() == record);
}

TEST(Generated, NegativeZeroAndNanSurvive) {
  EXPECT_TRUE(std::signbit(encoded(app::samples, {.f64 = -0.0}).f64()));
  const std::uint64_t odd_nan = 0xfff8000000000123;
  const auto nan = std::bit_cast<double>(odd_nan);
  const auto view = encoded(app::samples, {.f64 = nan, .not_a_number = nan});
  EXPECT_EQ(std::bit_cast<std::uint64_t>(view.f64()), odd_nan);
  EXPECT_EQ(std::bit_cast<std::uint64_t>(view.not_a_number()), odd_nan);
}

TEST(Generated, AnOversizedRecordIsRefusedAndTheNextOneWorks) {
  const auto refused = [](const app::Sample& sample) {
    return throws(ErrorCode::limit_exceeded, {"samples", "16 MiB"},
                  [&] { app::SampleTable::encode_record(sample); });
  };
  const std::string half(limits::row_bytes / 2, 'x');
  EXPECT_TRUE(refused({.note = half + half}));
  EXPECT_TRUE(refused({.words = {{half, half}}}));
  EXPECT_TRUE(refused({.longs = std::vector<std::int64_t>(limits::row_bytes / 8)}));
  EXPECT_EQ(encoded(app::samples, {.note = half}).note().size(), half.size());
  EXPECT_TRUE(encoded(app::samples, full_sample()).to_value() == full_sample());
}

TEST(Generated, NestingStopsAtTheLimit) {
  app::Sample sample{.tree = app::Tree{}};
  for (std::size_t depth = 2; depth < limits::nesting_depth; ++depth) {
    sample.tree = app::Tree{.left = *sample.tree};
  }
  EXPECT_NO_THROW(
      verify_row({&app::samples.table_definition(), app::SampleTable::encode_record(sample)}));
  sample.tree = app::Tree{.left = *sample.tree};
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"samples", "64"},
                     [&] { app::SampleTable::encode_record(sample); }));
}

TEST(Generated, EnumsHaveNamesAndFlagsCombine) {
  EXPECT_EQ(to_string(app::Color::default_), "default");
  EXPECT_EQ(to_string(app::Color{-7}), "-7");
  app::Access access = app::Access::Read | app::Access::Top;
  EXPECT_EQ(to_string(access), "Read Top");
  access &= ~app::Access::Read;
  EXPECT_TRUE(has_flags(access, app::Access::Top));
  EXPECT_FALSE(has_flags(access, app::Access::Read));
  EXPECT_EQ(to_string(app::Access{6}), "Write 4");
}

TEST(Generated, AwkwardNamesGetAnUnderscore) {
  const app::Awkward record{.class_ = 1,
                            .linux_ = 2,
                            .errno_ = 3,
                            .of_ = 4,
                            .to_value_ = 5,
                            .created_revision_ = 6,
                            .Color = app::Color::Red,
                            .has_std = true,
                            .value = {"required"}};
  const Stored<app::AwkwardView> row(
      Row{.bytes = app::AwkwardTable::encode_record(record), .created = 9});
  EXPECT_TRUE(row.to_value() == record);
  EXPECT_EQ(row.created_revision_(), 6);
  EXPECT_EQ(row.created_revision(), 9U);
  EXPECT_TRUE(row.has_std() && !row.has_std_());
  EXPECT_TRUE(row.has_corner() && row.has_record());
  EXPECT_EQ(app::schema_.table_definition().name, "schema");
  EXPECT_EQ(app::delete_.name, "delete");
}

TEST(Generated, ConstantsNameTheDefinitionsOfTheSchema) {
  const TableDef& table = app::schema().table("samples");
  EXPECT_EQ(&app::samples.table_definition(), &table);
  EXPECT_EQ(&app::samples.by_flag.index_definition(), &table.index("by_flag"));
  EXPECT_EQ(&app::samples.Key_.index_definition(), &table.index("Key"));
  EXPECT_EQ(app::schema().message(app::Assign.name).event, "Assigned");
  EXPECT_TRUE(Schema::parse(app::schema().text()) == app::schema());
}

TEST(Generated, TheOrchestratorSchemaWorks) {
  const Schema loaded = Schema::load(testing::data_path("nomad/orchestrator.fbs"));
  EXPECT_TRUE(orchestrator::schema() == loaded);
  EXPECT_EQ(orchestrator::schema().text(), loaded.text());
  EXPECT_EQ(encoded(orchestrator::allocs, {.ID = "a", .Job = "{}"}).Job(), "{}");
  EXPECT_EQ(orchestrator::index.table_definition().name, "index");
}

}  // namespace
}  // namespace wakedb
