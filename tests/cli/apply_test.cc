#include <wakedb/limits.h>

#include <csignal>

#include "cli/cli_fixture.h"

namespace wakedb::testing {
namespace {

class Apply : public CliTest {
 protected:
  static std::string answer(int revision, int changes = 1) {
    return R"({"revision":)" + std::to_string(revision) + R"(,"changes":)" +
           std::to_string(changes) + "}";
  }
};

TEST_F(Apply, PutsPatchesAndDeletes) {
  const std::string input =
      transaction(put_task(8, R"(,"slug":"a","owner":"ana","token":"s3cr3t-8")") + "," +
                  put_task(9)) +
      R"({"type":"AssignTask","actor":"an\u0061","reason":null,"index":18446744073709551615,"ops":[
        {"put":"tasks","row":{"project":"web","id":7},"if_revision":0},
        {"patch":"tasks","key":["web",8],"set":{"owner":"bo","slug":null},"if_revision":1.0},
        {"delete":"tasks","key":["web",9],"if_revision":"1"}]})" +
      "\n" + transaction(R"({"delete":"tasks","key":["web",9]})");
  EXPECT_EQ(lines_of(output({"apply", "-"}, input)),
            (Words{answer(1, 2), answer(2, 3), answer(2, 0)}));
  EXPECT_EQ(lines_of(output({"scan", "tasks", "--reveal"})),
            (Words{R"({"project":"web","id":7})",
                   R"({"project":"web","id":8,"owner":"bo","token":"s3cr3t-8"})"}));
  EXPECT_TRUE(contains(output({"log", "--actor", "ana"}), R"("index":18446744073709551615)"));
}

TEST_F(Apply, PuttingBackWhatWasReadKeepsItsSecrets) {
  const auto put = [&](const std::string& row) {
    output({"apply", "-"}, transaction(R"({"put":"tasks","row":)" + row + "}"));
    return lines_of(output({"get", "tasks", "web", "1", "--reveal"})).at(0);
  };
  const std::string whole = put(R"({"project":"web","id":1,"owner":"ana","token":"s3cr3t-1"})");
  EXPECT_EQ(put(lines_of(output({"get", "tasks", "web", "1"})).at(0)), whole);
  EXPECT_EQ(put(R"({"project":"web","id":1})"), R"({"project":"web","id":1,"token":"s3cr3t-1"})");
  EXPECT_EQ(put(R"({"project":"web","id":1,"token":null})"), R"({"project":"web","id":1})");
}

TEST_F(Apply, PuttingBackAnEventsPayloadKeepsWhatEventsLeaveOut) {
  write_file(directory / "notes.fbs", R"(include "wakedb.fbs";
      table Note (stored: "notes", primary_key: "id") { id: int; body: string (event_omit); })");
  database = directory / "notes";
  output({"init", "--schema", directory / "notes.fbs"});
  const auto put = [&](const std::string& row) {
    output({"apply", "-"}, R"({"ops":[{"put":"notes","row":)" + row + "}]}");
    return lines_of(output({"get", "notes", "1"})).at(0);
  };
  put(R"({"id":1,"body":"long"})");
  EXPECT_EQ(put(R"({"id":1})"), R"({"id":1,"body":"long"})");
  EXPECT_EQ(put(R"({"id":1,"body":null})"), R"({"id":1})");
}

class ApplyToItems : public CliTest {
 protected:
  ApplyToItems() : CliTest("cli/items.fbs") {
    output({"apply", "-"}, R"({"ops":[{"put":"items","row":{"id":1,"at":{"x":1,"y":2},)"
                           R"("parts":[{"name":"p","key":"s3cr3t-1"}]}}]})");
  }
};

TEST_F(ApplyToItems, APatchTakesDottedPaths) {
  output({"apply", "-"}, R"({"ops":[{"patch":"items","key":[1],"set":{"at.y":5}}]})");
  EXPECT_TRUE(contains(output({"get", "items", "1"}), R"("at":{"x":1.0,"y":5.0})"));
}

TEST_F(ApplyToItems, AnEditOfAnOlderRowIsAConflictThoughItsSecretsCannotBeMatched) {
  const std::string put = R"({"ops":[{"put":"items","row":{"id":1,"parts":[{"name":"q"}]})";
  const Words answers = lines_of(
      attempt({"apply", "-", "--keep-going"}, put + ",\"if_revision\":7}]}\n" + put + "}]}\n").out);
  ASSERT_EQ(answers.size(), 2U);
  EXPECT_TRUE(contains(answers[0], R"("code":"conflict")"));
  EXPECT_TRUE(contains(answers[1], "--reveal"));
}

TEST_F(Apply, KeepsGoingWithAnAnswerForEachTransactionInOrder) {
  const std::string stale = R"({"put":"tasks","row":{"project":"web","id":1},"if_revision":0})";
  const Finished result =
      attempt({"apply", "-", "--keep-going"}, transaction(put_task(1)) +
                                                  transaction(put_task(9) + "," + stale) +
                                                  "oops\n{\"ops\":[]\n" + transaction(put_task(2)));
  EXPECT_TRUE(failed_with(result, 1, {"refused 3 transactions"}));
  const Words answers = lines_of(result.out);
  ASSERT_EQ(answers.size(), 5U);
  EXPECT_EQ(answers[0], answer(1));
  EXPECT_TRUE(answers[1].starts_with(R"({"error":"line 2: op 2: )")) << answers[1];
  EXPECT_TRUE(answers[1].ends_with(R"(","code":"conflict"})")) << answers[1];
  EXPECT_TRUE(contains(answers[2], "line 3: invalid JSON"));
  EXPECT_TRUE(contains(answers[3], "line 4: invalid JSON"));
  EXPECT_EQ(answers[4], answer(2));
  EXPECT_EQ(lines_of(output({"scan", "tasks"})).size(), 2U);
  EXPECT_EQ(output({"apply", "-", "--keep-going"}, transaction(put_task(3))), answer(3) + "\n");
}

TEST_F(Apply, KeepingGoingAnswersARefusalAtOnceAndStopsWhereItLosesItsPlace) {
  Process apply(command({"apply", "-", "--keep-going"}));
  apply.write(transaction(R"({"patch":"tasks","key":["web",1],"set":{}})"));
  EXPECT_TRUE(contains(apply.read_line().value_or(""), R"("code":"not_found")"));
  apply.write(transaction(put_task(1)));
  EXPECT_EQ(apply.read_line(), answer(1));
  apply.write("{\n  \"a\": 1 2,\n" + transaction(put_task(2)));
  EXPECT_TRUE(failed_with(apply.wait(), 1, {"line 3:", "invalid JSON"}));
  EXPECT_EQ(lines_of(output({"scan", "tasks"})).size(), 1U);
}

TEST_F(Apply, JsonOnAPipeMayBreakItsLinesAnywhere) {
  EXPECT_EQ(
      output({"apply", "-"}, "{ \"type\"\n: \"AddTask\"\n, \"ops\":\n[" + put_task(1) + "]\n}"),
      answer(1) + "\n");
}

TEST_F(Apply, AStringThatFitsNoRowIsRefusedBeforeItEnds) {
  Process apply(command({"apply", "-"}));
  apply.write(R"({"ops":[{"put":"tasks","row":{"owner":")" +
              std::string(2 * limits::row_bytes, 'a'));
  EXPECT_TRUE(failed_with(apply.wait(), 1, {"line 1:", std::to_string(limits::row_bytes)}));
}

TEST_F(Apply, AnswersEachLineBeforeTheNextIsWritten) {
  for (const bool buffered : {false, true}) {
    Process apply(command(buffered ? Words{"apply", "-", "--buffered"} : Words{"apply", "-"}));
    for (int id = buffered ? 4 : 1, last = id + 2; id <= last; ++id) {
      apply.write(transaction(put_task(id)));
      EXPECT_EQ(apply.read_line(), answer(id));
      EXPECT_EQ(attempt({"get", "tasks", "web", std::to_string(id)}).exit_code, 0);
    }
    apply.close_input();
    EXPECT_EQ(apply.wait().exit_code, 0);
  }
}

TEST_F(Apply, AnswersInOrderPastTheBoundOnPendingCommits) {
  std::string input;
  std::string expected;
  for (int id = 1; id <= 10000; ++id) {
    input += transaction(put_task(id));
    expected += answer(id) + "\n";
  }
  write_file(directory / "input", input);
  EXPECT_TRUE(output({"apply", directory / "input"}) == expected);
}

TEST_F(Apply, BadInputGetsOneMessageAndWritesNothing) {
  output({"apply", "-"}, transaction(put_task(1, R"(,"slug":"taken")")));
  const std::string good = put_task(2, R"(,"token":"s3cr3t-2")");
  const auto second = [&](const std::string& op) { return transaction(good + "," + op); };
  const auto with = [&](const std::string& members) {
    return "{" + members + R"(,"ops":[)" + good + "]}\n";
  };
  const std::vector<std::pair<std::string, Words>> cases{
      {second("{broken}"), {"invalid JSON", "column"}},
      {second(""), {"invalid JSON", "no comma before the ]"}},
      {"// Tasks\n" + transaction(good), {"no comments"}},
      {second(put_task(3, R"(,"token":s3cr3t-3)")), {"op 2", "token"}},
      {second(put_task(3, R"(,"token":"s3cr3t-3)")), {"invalid JSON", "closing quote"}},
      {second(put_task(3, ",\"owner\":\"Jos\xE9\"")), {"UTF-8"}},
      {second(R"({"put":"projects","row":{"name":"a","pin":"s3cr3t-3"}})"), {"op 2", "pin"}},
      {R"({"type":"AddTask","ops":[)" + good + "]} x\n", {"nothing after"}},
      {R"({"type":"AddTask","ops":[)" + good + "\n", {"invalid JSON"}},
      {"42\n", {"an object"}},
      {second(put_task(3, R"(,"owner":NaN)")), {"op 2", "owner", "bare NaN"}},
      {second(R"({"put":"task","row":{}})"), {"op 2", "\"task\"", "\"tasks\""}},
      {second(put_task(3, R"(,"ownr":"bo")")), {"op 2", "ownr", "owner"}},
      {second(R"({"put":"tasks","row":{"project":"web"}})"), {"op 2", "\"id\"", "missing key"}},
      {second(R"({"delete":"tasks","key":["web"]})"), {"op 2", "\"id\""}},
      {second(put_task(3, R"(,"slug":"taken")")), {"op 2", "by_slug"}},
      {second(R"({"patch":"tasks","key":["web",5],"set":{}})"), {"op 2", "web/5"}},
      {second(R"({"put":"tasks","row":{"project":"web","id":1},"if_revision":0})"),
       {"op 2", "revision"}},
      {second(R"({"patch":"tasks","key":["web",1],"set":{},"if_revision":2})"),
       {"op 2", "revision"}},
      {second(R"({"delete":"tasks","key":["web",1],"if_revision":2})"), {"op 2", "revision"}},
      {second(R"({"delete":"tasks","key":["web",1],"if_revision":-1})"), {"op 2", "if_revision"}},
      {second(R"({"delete":"tasks","key":["web",1],"row":{}})"), {"op 2", "\"row\""}},
      {second(R"({"put":"tasks","delete":"tasks"})"), {"op 2", "\"delete\""}},
      {second(R"({"put":"tasks"})"), {"op 2", "\"row\" is missing"}},
      {second(R"({"upsert":"tasks"})"), {"op 2", "upsert"}},
      {second("{}"), {"op 2", "\"put\""}},
      {second(std::string(5000, '[')), {"nesting", "64"}},
      {with(R"("type":"AdTask")"), {"AdTask", "AddTask"}},
      {with(R"("actor":"ana")"), {"type"}},
      {with(R"("type":"AddTask","actr":"ana")"), {"\"actr\""}},
      {with(R"("type":"AddTask","actor":nul)"), {"\"actor\" must be a string"}},
      {with(R"("type":"AddTask","type":"AddTask")"), {"\"type\" is repeated"}},
      {with(R"("type":"AddTask","\u001b[2J":1)"), {R"("\u001b[2J")"}},
      {"{\"type\":\"AddTask\"}\n", {"\"ops\" is missing"}}};
  for (auto [input, parts] : cases) {
    parts.emplace_back("line 1:");
    const Finished result = attempt({"apply", "-"}, input);
    EXPECT_TRUE(failed_with(result, 1, parts)) << input;
    EXPECT_EQ(result.out, "");
  }
  EXPECT_EQ(lines_of(output({"log"})).size(), 1U);
  EXPECT_EQ(lines_of(output({"scan", "tasks"})).size(), 1U);
}

TEST_F(Apply, StopsAtTheFirstRefusedLineAndKeepsTheEarlierOnes) {
  write_file(directory / "input", transaction(put_task(1)) + "\r\n" + transaction(put_task(2)) +
                                      "{\"ops\":[{\"put\":\"tasks\"\n" + transaction(put_task(3)));
  const Finished result = attempt({"apply", directory / "input"});
  EXPECT_TRUE(failed_with(result, 1, {"input, line 4:"}));
  EXPECT_EQ(lines_of(result.out), (Words{answer(1), answer(2)}));
  EXPECT_EQ(lines_of(output({"scan", "tasks"})).size(), 2U);
}

TEST_F(Apply, ABrokenLineIsRefusedThoughItsPipeStaysOpen) {
  for (const char* broken :
       {"{\"ops\":[{\"put\":\"tasks\"\n", "{\"ops\":[]\n", "{\"ops\n", "{\"ops\":\n", "oops\n"}) {
    Process apply(command({"apply", "-"}));
    apply.write(transaction("") + broken);
    const Finished result = apply.wait();
    EXPECT_TRUE(failed_with(result, 1, {"line 2:", "invalid JSON"})) << broken;
    EXPECT_EQ(lines_of(result.out), Words{answer(0, 0)});
  }
}

template <typename Unit>
std::string encoded(std::basic_string_view<Unit> text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : text) {
    for (std::size_t byte = 0; byte < sizeof(Unit); ++byte) {
      bytes += static_cast<char>(unit >> 8 * (big_endian ? sizeof(Unit) - 1 - byte : byte));
    }
  }
  return bytes;
}

TEST_F(Apply, ReadsFilesAsPeopleSaveThem) {
  const std::string first = R"({"type":"AddTask","ops":[{"delete":"projects","key":["é😀"]}]})";
  const std::string second =
      R"({"type":"AddTask","ops":[{"put":"projects","row":{"name":"é😀"}}]})";
  const std::string mark = "\xEF\xBB\xBF";
#define BOTH_LINES                                                                   \
  "{\"type\":\"AddTask\",\"ops\":[{\"delete\":\"projects\",\"key\":[\"é😀\"]}]}\r\n" \
  "{\"type\":\"AddTask\",\"ops\":[{\"put\":\"projects\",\"row\":{\"name\":\"é😀\"}}]}"
  const std::u16string_view utf16 = u"\uFEFF" BOTH_LINES;
  const std::u32string_view utf32 = U"\uFEFF" BOTH_LINES;
#undef BOTH_LINES
  const Words inputs{mark + first + "\n" + mark + second + "\n",
                     first + "\r\n" + second + "\r\n",
                     first + "\r" + second,
                     "\n \n" + first + " \n\t\n" + second + "\n\n",
                     "[" + first + "," + second + "]",
                     "[\r\n  " + first + ",\r\n  " + second + "\r\n]\r\n",
                     encoded(utf16, false),
                     encoded(utf16, true),
                     encoded(utf16.substr(1), false),
                     encoded(utf32, false),
                     R"({
                       "type": "AddTask",
                       "ops": [ { "delete": "projects", "key": [ "é😀" ] } ]
                     }
                     {
                       "ops": [
                         { "row": { "name": "\u00e9\ud83d\ude00" }, "put": "projects" }
                       ],
                       "type": "AddTask"
                     })"};
  int revision = 1;
  output({"apply", "-"}, second);
  for (const std::string& input : inputs) {
    EXPECT_EQ(lines_of(output({"apply", "-"}, input)),
              (Words{answer(revision + 1), answer(revision + 2)}))
        << input;
    revision += 2;
  }
  EXPECT_EQ(output({"scan", "projects"}), "{\"name\":\"é😀\"}\n");
  for (const char* nothing : {"", "\n", "[]", "\xEF\xBB\xBF"})
    EXPECT_EQ(output({"apply", "-"}, nothing), "");
  EXPECT_TRUE(
      failed_with(attempt({"apply", "-"}, encoded(utf16, false) + "x"), 1, {"line 2:", "UTF-16"}));
}

TEST_F(Apply, ALineAtTheLimitIsReadAndALongerOneIsRefusedBeforeItEnds) {
  const std::string start = R"({"ops":[])";
  std::string line = start + std::string(limits::input_line_bytes - start.size() - 1, ' ');
  Process apply(command({"apply", "-"}));
  apply.write(line);
  apply.write("}\n");
  EXPECT_EQ(apply.read_line(), answer(0, 0));
  apply.write(line);
  apply.write("  ");
  EXPECT_TRUE(failed_with(apply.wait(), 1, {"line 2:", std::to_string(limits::input_line_bytes)}));
}

TEST_F(Apply, SaysWhereItStoppedOnASignalOrWhenAnswersCannotBeWritten) {
  Process signalled(command({"apply", "-"}));
  signalled.write(transaction(put_task(1)));
  EXPECT_EQ(signalled.read_line(), answer(1));
  signalled.signal(SIGINT);
  EXPECT_TRUE(failed_with(signalled.wait(), 1, {"stopped by a signal"}));

  Process unread(command({"apply", "-"}));
  unread.close_output();
  unread.write(transaction(put_task(2)));
  EXPECT_TRUE(failed_with(unread.wait(), 1, {"closed", "after applying line 1"}));
}

}  // namespace
}  // namespace wakedb::testing
