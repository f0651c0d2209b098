// How `wakedb import` reads a file: its layout, names and values, and what it refuses as ambiguous.

#include "cli/import_fixture.h"

namespace wakedb::testing {
namespace {

std::string utf16(std::string_view ascii) {
  std::string text = "\xFF\xFE";
  for (const char c : ascii) text += {c, '\0'};
  return text;
}

TEST_F(Import, FilesAsPeopleSaveThemGiveTheSameRows) {
  const std::string clean = "id,name,price,in_stock,size\n1,\"a\nb\",1.5,true,Large\n2,,2,false,\n";
  EXPECT_EQ(load(clean).out, R"({"revision":1,"rows":2,"inserted":2,"updated":0,"unchanged":0,)"
                             R"("secrets_kept":0,"secrets_cleared":0,"transactions":1})"
                             "\n");
  EXPECT_EQ(rows(), R"({"id":1,"name":"a\nb","price":1.5,"in_stock":true,"size":"Large"})"
                    "\n"
                    R"({"id":2,"price":2.0,"in_stock":false,"size":"Small"})"
                    "\n");
  const std::string all_quoted =
      "\"id\",\"name\",\"price\",\"in_stock\",\"size\"\n\"2\",\"\",\"2\",\"0\",\"\"\n"
      "\"1\",\"a\nb\",\"1.5\",\"1\",\"Large\"\n";
  // What a cell holds is no part of the file's line endings.
  const auto ending_in = [&](const std::string& end) {
    return replaced(replaced(clean, "\n", end), "a" + end + "b", "a\nb");
  };
  const std::string semicolons = replaced(clean, ",", ";");
  for (const std::string& variant : Words{
           "\xEF\xBB\xBF" + clean, utf16(clean), ending_in("\r\n"), ending_in("\r"),
           "\n" + clean + "\n,,,,\n \n", replaced(semicolons, ".", ","), replaced(clean, ",", "\t"),
           "sep=;\r\n" + semicolons, replaced(clean, ",", ", "), "[Stock] \"list, 2026\n\n" + clean,
           "Size, ID ,Name,In Stock,PRICE,,\nlarge,\"1\",\"a\nb\",TRUE, 1.50 ,,\n,2.0,,no,2e0",
           all_quoted, rows(), utf16(rows()),
           "[\r\n {\r\n  \"id\": \"2\",\r\n  \"price\": 2\r\n },\r\n" + row(1) + "]"}) {
    const Finished result = load(variant);
    EXPECT_TRUE(contains(result.out, R"("rows":2,"inserted":0,"updated":0,"unchanged":2)"))
        << variant << result.err << result.out;
  }
}

TEST_F(Import, CellsHoldEveryKindOfField) {
  EXPECT_EQ(first_row("at.y,id,aliases,doc,name,code,Part.Name,at.x\n"
                      R"(2,1,"[""a"",""b""]","{""k"": [1]}",""," x ",p,1)"),
            R"({"id":1,"name":"","code":" x ","price":0.0,"in_stock":false,"size":"Small",)"
            R"("aliases":["a","b"],"at":{"x":1.0,"y":2.0},"doc":{"k":[1]},"part":{"name":"p"}})"
            "\n");
  expect_refused("id,doc\n1,\"1,\"\"name\"\":\"\"x\"\"\"\n",
                 {"line 2, column 2", "one JSON value"});
}

TEST_F(Import, WhatIsAmbiguousIsRefusedWithItsPlace) {
  expect_refused("id;price\n1;2\n2;1.234\n", {"line 3, column 2", "--decimal"});
  expect_refused("id,price\n1,\"1,234\"\n", {"line 2, column 2", "--decimal"});
  expect_refused("id\n1.000\n", {"line 2, column 1", "--decimal"});
  expect_refused("id\n1.23E+15\n", {"line 2, column 1", "rounded"});
  expect_refused("id,name\n1,caf\xE9\n", {"line 2, column 2", "--encoding"});
  expect_refused("id,name,NAME\n", {"line 1, column 3", "column 2"});
  expect_refused("id,nmae\n", {"line 1, column 2", "nmae", "--skip-column"});
  expect_refused("// export\n{\"id\":1}", {"line 1", "no comments"});
  expect_refused("```json\n{\"id\":1}\n```\n", {"line 1", "Markdown"});
  expect_refused("```csv\nid,name\n1,a\n```\n", {"line 4", "Markdown"});
  expect_refused("name,code\na,b\n", {"line 1", "\"id\""});
  expect_refused("id,name\n1,a,b\n", {"line 2, column 3"});
  expect_refused("id,name\n1,a\n2\n", {"line 3, column 2"});
  expect_refused("id,name\n1,\"a\n2,b\n", {"line 2, column 2", "never closed"});
  expect_refused("{\"id\":1}\n{\"id\":2,\"size\":\"Huge\"}", {"line 2", "size"});
  EXPECT_TRUE(failed_with(attempt({"import", "words", "-"}, "text,User ID\n"), 1,
                          {"line 1, column 2", "user_id", "UserId"}));
  EXPECT_TRUE(failed_with(attempt({"import", "words", "-"}, "text\n1.23E+15\n"), 1, {"rounded"}));
}

TEST_F(Import, OptionsSettleWhatIsAmbiguous) {
  EXPECT_TRUE(contains(first_row("id;price\n1;1.234", {"--decimal", "comma"}), ":1234.0,"));
  EXPECT_TRUE(contains(first_row("id;price\n1;1.234", {"--decimal", "point"}), ":1.234,"));
  EXPECT_TRUE(contains(first_row("id;price\n1;-1.234,5"), ":-1234.5,"));
  EXPECT_TRUE(contains(first_row("id,name\n1,\x80\xE9", {"--encoding", "windows-1252"}), "€é"));
  EXPECT_TRUE(contains(first_row("id:name\n1:a,b", {"--delimiter", ":"}), R"("a,b")"));
  EXPECT_TRUE(contains(first_row("id,x,name\n1,y,z", {"--skip-column", "X"}), R"("name":"z")"));
  EXPECT_TRUE(contains(first_row("\"id\",\"name\"\n\"1\",\"\"", {"--quoted-empty", "text"}),
                       R"("name":"")"));
  EXPECT_TRUE(failed_with(load("", {"--format", "xml"}), 2, {"json or csv"}));
}

TEST_F(Import, APointThatMayGroupIsRefusedBesideADecimalComma) {
  expect_refused("id\tprice\n1\t7,5\n2\t1.250\n", {"1.250 on line 3", "line 2", "--decimal"});
  expect_refused("id|price\n1|1.250\n2|7,5\n", {"1.250 on line 2", "line 3", "--decimal"});
  expect_refused("id,price,at.x\n1,1.250,2.000.000\n", {"1.250", "--decimal"});
  expect_refused(R"([{"id":1,"price":"1.250"},{"id":2,"price":"7,5"}])", {"1.250", "--decimal"});
  expect_same("id\tprice\n1\t7,5\n2\t1.250\n", {"--decimal", "comma"}, "id,price\n1,7.5\n2,1250\n");
  EXPECT_TRUE(contains(first_row("id\tprice\n1\t1.250\n2\t7.5\n"), R"("price":1.25,)"));
}

TEST_F(Import, AStrayQuoteNeverSwallowsRows) {
  const std::string tabs = "id\tname\n1\t\"Heavy\n2\twasher\n3\tpipe 12\"\n";
  expect_refused(tabs, {"line 2, column 2", "line 4", "--quoting"});
  expect_refused(replaced(tabs, "\t", "|"), {"line 2, column 2", "--quoting"});
  expect_refused("id\tname\n1\t\"Heavy\" duty\n", {"--quoting none"});
  expect_same(tabs, {"--quoting", "none"},
              "id,name\n1,\"\"\"Heavy\"\n2,washer\n3,\"pipe 12\"\"\"\n");
  expect_same(tabs, {"--quoting", "double"}, R"({"id":1,"name":"Heavy\n2\twasher\n3\tpipe 12"})");
}

TEST_F(Import, ALineBreakWithinQuotesStaysAsItIs) {
  expect_same("id,name\r\n1,\"a\r\nb\nc\rd\"\r\n", {}, R"({"id":1,"name":"a\r\nb\nc\rd"})");
}

TEST_F(Import, NoRowIsDroppedAsATitleOrAHeader) {
  for (const char* above : {"1,bolt,2\n", "1,,\n", "1,bolt\n", "x1,bolt,2\n", "1,\"a\nb\",2\n"}) {
    expect_refused(std::string(above) + "id,name,price\n2,nut,3\n", {"line 1:", "--header-line"});
  }
  const Words words{"import", "words", "-"};
  EXPECT_TRUE(failed_with(attempt(words, "apple\ntext\nzebra\n"), 1, {"--header-line 2"}));
  EXPECT_TRUE(failed_with(attempt(words, "text\napple\ntext\n"), 1, {"line 3", "--header-line 1"}));
  EXPECT_TRUE(contains(output({"import", "words", "-", "--header-line", "1"}, "text\na\ntext\n"),
                       R"("inserted":2)"));
  const std::string clean = "id,name,price\n2,nut,3\n";
  expect_same("Stock\nMay 2026,,\nBy,ana\n" + clean + clean.substr(0, 14), {}, clean);
  expect_same("id\n2026,May,stock\n" + clean, {"--header-line", "3"}, clean);
}

TEST_F(Import, ReadsWhatRAndPandasAndDatabasesExport) {
  const std::string clean =
      R"([{"id":100000,"name":"NA","code":"","price":"Infinity","in_stock":true},{"id":2}])";
  const std::string r =
      "\"\",\"id\",\"name\",\"code\",\"price\",\"in_stock\"\n"
      "\"1\",1e+05,\"NA\",\"\",Inf,TRUE\n\"2\",2,NA,NA,NA,FALSE\n";
  expect_refused(r, {"line 3, column 3", "--null 'NA'"});
  expect_same(r, {"--null", "NA"}, clean);
  expect_same(",id,name,code,price,in_stock\n0,100000.0,NA,\"\",inf,True\n1,2.0,,,,False\n", {},
              clean);
  expect_same("id,name,code,price,in_stock\n100000,NA,\"\",Infinity,t\n2,NULL,\\N,NULL,f\n",
              {"--null", "NULL", "--null", "\\N"}, clean);

  const std::string copied = "id\tname\tcode\n1\t\"a\\tb\\\\N\\n\t\\N\n2\t\\\\N\t\n";
  expect_refused("id\tname\n1\t\\N\n", {"--null '\\N'"});
  expect_refused("id\tname\n1\ta\\tb\n", {"--quoting backslash"}, {"--null", "\\N"});
  expect_same(copied, {"--quoting", "backslash"},
              R"([{"id":1,"name":"\"a\tb\\N\n"},{"id":2,"name":"\\N","code":""}])");
  expect_same("id,name\n1,\\N\n", {"--null", ""}, R"({"id":1,"name":"\\N"})");
  expect_refused("id,price\n1,n/a\n", {"line 2, column 2", "--null"});
  expect_refused("id\n1.23457e+06\n", {"rounded"});
}

TEST_F(Import, BackslashesThatMayBeADatabasesEscapesAreRefused) {
  const std::string copied = "id\tname\n1\tplain\n2\tC:\\\\tmp\\nx\n";
  expect_refused(copied, {"line 3, column 2", "--quoting backslash", "--quoting double"});
  expect_refused("id\tdoc\n1\t[\"a\\\\nb\"]\n", {"line 2, column 2", "--quoting backslash"});
  EXPECT_TRUE(failed_with(attempt({"import", "words", "-"}, "text\na\\tb\n"), 1, {"--quoting"}));
  const std::string first = R"({"id":1,"name":"plain"})"
                            "\n";
  expect_same(copied, {"--quoting", "backslash"}, first + R"({"id":2,"name":"C:\\tmp\nx"})");
  const std::string verbatim = first + R"({"id":2,"name":"C:\\\\tmp\\nx"})";
  expect_same(copied, {"--quoting", "double"}, verbatim);
  expect_same(replaced(copied, "\t", ","), {}, verbatim);
}

TEST_F(Import, BackslashesThatNoDatabaseWritesAreText) {
  expect_same("id\tname\n1\tC:\\tmp\n2\tC:\\Users\n", {},
              R"([{"id":1,"name":"C:\\tmp"},{"id":2,"name":"C:\\Users"}])");
  expect_same("id\tdoc\n1\t[\"a\\nb\"]\n", {}, R"({"id":1,"doc":["a\nb"]})");
}

TEST_F(Import, TheDecorationOfAPrintedTableIsNotTakenForARow) {
  const Words plain{"import", "words", "-"};
  const Words skipping{"import", "words", "-", "--decoration", "skip"};
  for (const char* printed :
       {"| text |\n|------|\n| a    |\n| b    |\n", "text\na\nb\n(2 rows)\n",
        "text\na\nb\n(2 Zeilen)\n", " text \n------\n a\n b\n(2 rows)\n\n",
        "text\n----\na   \nb   \n", "text,user_id\n----,-------\na,\nb,\n\n(2 rows affected)\n",
        "+------+\n| text |\n+------+\n| a    |\n| b    |\n+------+\n"}) {
    EXPECT_TRUE(failed_with(attempt(plain, printed), 1, {"--decoration skip"})) << printed;
    EXPECT_TRUE(contains(attempt(skipping, printed).out, R"("rows":2,)")) << printed;
    EXPECT_EQ(output({"scan", "words"}), "{\"text\":\"a\"}\n{\"text\":\"b\"}\n") << printed;
  }
  EXPECT_TRUE(
      contains(output({"import", "words", "-", "--decoration", "keep"}, "text\n--\n(1 row)\n"),
               R"("inserted":2,)"));
  EXPECT_TRUE(
      contains(output(plain, "text\n-\n---\n(9 lives)\n\"(3 rows)\"\n"), R"("inserted":4,)"));
}

TEST_F(Import, AWordForAbsentThatIsReadAsTextIsCounted) {
  const std::string text = "id\tname\n1\tNA\n2\tNULL\n3\tNA\n";
  for (const Words& options : {Words{}, Words{"--dry-run"}, Words{"--quoting", "backslash"}}) {
    const Finished result = load(text, options);
    EXPECT_EQ(result.exit_code, 0);
    for (const char* part : {"NA as text in 2 cells", "--null NA", "NULL as text in 1 cell;"}) {
      EXPECT_TRUE(contains(result.err, part)) << result.err;
    }
  }
  EXPECT_TRUE(contains(row(1), R"("name":"NA")"));
  EXPECT_EQ(load(text, {"--null", ""}).err, "");
  EXPECT_EQ(load("id,name\n1,\"NA\"\n").err, "");
  EXPECT_EQ(attempt({"import", "words", "-"}, "text\nNA\n").err, "");
  expect_refused("id,name,price\n1,NA,2\n2,a,NA\n", {"line 3, column 3", "--null 'NA'"});
  expect_refused("id\tprice\n1\tNULL\n", {"--null 'NULL'"}, {"--quoting", "backslash"});
}

TEST_F(Import, AnOptionMustNameAColumnThatTheFileHas) {
  for (const char* text : {"id,name\n1,a\n", R"({"id":1,"name":"a"})"}) {
    expect_refused(text, {"\"Nope\"", "--column"}, {"--column", "Nope=code"});
    expect_refused(text, {"\"nope\"", "--skip-column"}, {"--skip-column", "nope"});
  }
  expect_same(R"([{"id":1},{"id":2,"at":{"Z":0}}])", {"--skip-column", "at.z"},
              R"([{"id":1},{"id":2,"at":{}}])");
  EXPECT_EQ(load("[]", {"--skip-column", "nope"}).exit_code, 0);
}

TEST_F(Import, AnExportThatCannotBeReadIsToldWhatToChange) {
  const std::string r = "\"id\" \"name\"\n\"1\" 7 \"bolt\"\n";
  expect_refused(r, {"line 1", "--delimiter ' '"});
  expect_refused(r, {"line 2", "--extra-cell first"}, {"--delimiter", " "});
  expect_refused(replaced(r, " ", "\t"), {"line 2", "--extra-cell first"});
  expect_same("\"\" " + r, {"--delimiter", " "}, "id,name\n7,bolt\n");
  for (const char* frame : {R"({"id":{"0":1},"name":{"0":"a"}})", R"({"0":{"id":1}})",
                            R"({"columns":["id"],"index":[0],"data":[[1]]})"}) {
    expect_refused(frame, {R"(orient="records")"});
  }
  expect_refused("id,aliases\n1,\"['a', 'b']\"\n", {"line 2, column 2", "json.dumps"});
  expect_refused("id,doc\n1,[None]\n", {"line 2, column 2", "json.dumps"});
  expect_same("id,doc\n1,[\"it's \\\"None\\\"\"]\n", {}, R"({"id":1,"doc":["it's \"None\""]})");
}

TEST_F(Import, RowNamesThatTheHeaderLacksNeverShiftTheColumns) {
  const std::string r = "id\tcode\tname\n1\t7\ta\t\n2\t8\tb\t\n";
  const Words parts{"line 2", "write.table", "--extra-cell first", "--extra-cell last"};
  expect_refused(r, parts);
  expect_refused(r, {"--skip-column"}, {"--skip-column", ""});
  expect_refused("\"id\",\"name\"\n\"1\",7,\"\"\n", parts);
  const Words first{"--extra-cell", "first"};
  expect_refused("id,name\n7,a\n", {"line 2", "ends here"}, first);
  expect_refused("id,name\nbolt,7,\n", {"line 2, column 1", "--column '=FIELD'"}, first);
  expect_refused("id,name\n1,7,a\n", {"line 2, column 3"}, {"--extra-cell", "last"});
  expect_same("id,name\nbolt,7,\n", {"--extra-cell", "first", "--skip-column", ""}, "id\n7\n");
  expect_same(r, first, "id,code\n7,a\n8,b\n");
  expect_same(r, {"--extra-cell", "last"}, "id,code,name\n1,7,a\n2,8,b\n");
  expect_same("\"name\",\"code\"\n\"7\",\"a\",\"b\"\n",
              {"--extra-cell", "first", "--column", "=id"}, "id,name,code\n7,a,b\n");
}

TEST_F(Import, AJsonStringMayHoldAVectorOrATableAsACellDoes) {
  expect_same(R"({"id":1,"aliases":"[\"a\"]","at":"{\"x\":1}","parts":"","doc":"[1]"})", {},
              R"({"id":1,"aliases":["a"],"at":{"x":1},"doc":"[1]"})");
  EXPECT_TRUE(contains(row(1), R"("doc":"[1]")"));
  expect_refused(R"({"id":1,"aliases":"a"})", {"aliases", "JSON array"});
  expect_refused(R"({"id":1,"aliases":"[],\"name\":\"x\""})", {"aliases", "JSON array"});
}

TEST_F(Import, AnUnnamedFirstColumnIsPassedOverOnlyIfItNumbersTheRows) {
  EXPECT_TRUE(contains(load(",id\n0,7\n").err, "row numbers"));
  expect_refused(",id\nbolt,1\n", {"line 2, column 1", "--column '=FIELD'", "--skip-column ''"});
  expect_refused(",name\n1,bolt\n", {"--column '=id'"});
  expect_same(",id\nbolt,1\n", {"--skip-column", ""}, "id\n1\n");
  expect_same(",name,\n1,bolt,\n", {"--column", "=id"}, "id,name\n1,bolt\n");
}

TEST_F(Import, ColumnsAndMembersTakeTheSameNamesAndOptions) {
  const std::string clean = R"({"id":1,"price":2.5,"in_stock":true,"at":{"x":3}})";
  const Words options{"--column", "No.=id",     "--column",      "Price (x=EUR)=price",
                      "--column", "[a,b]=at.x", "--skip-column", "[c,d]",
                      "--null",   "NA",         "--decimal",     "comma"};
  const std::string csv = "No.;Price (x=EUR);In Stock;[a,b];[c,d];NAME\n1;2,5;yes;3;z;NA\n";
  const std::string json =
      R"j({"No.":1,"Price (x=EUR)":"2,5","In Stock":"yes","[a,b]":3,"[c,d]":{},"NAME":"NA"})j";
  expect_same(csv, options, clean);
  expect_same(json, options, clean);
  expect_same(R"({"ID":1,"Parts":[{"Label":"p","x":0}],"AT":{"X":3},"doc":{"Key":1}})",
              {"--column", "parts.label=parts.name", "--skip-column", "parts.x"},
              R"({"id":1,"parts":[{"name":"p"}],"at":{"x":3},"doc":{"Key":1}})");
  expect_refused("id,Mass (kg)\n", {"--column 'Mass (kg)=FIELD'"});
  expect_refused(R"({"id":1,"remark":0})", {"line 1", "--skip-column 'remark'"});
  expect_refused(R"({"id":1,"name":"a","Name":"b"})", {"\"name\"", "repeated"});
  expect_refused("id,x\n", {"\"nmae\"", "--column"}, {"--column", "x=nmae"});
  EXPECT_TRUE(failed_with(load("", {"--column", "x"}), 2, {"HEADER=FIELD"}));
}

TEST_F(Import, ABareNanIsAFloatOrIsNamed) {
  expect_same(R"({"id":1,"price":NaN,"at":{"x":-Infinity}})", {},
              R"({"id":1,"price":"NaN","at":{"x":"-Infinity"}})");
  expect_same(R"({"id":1,"price":NaN,"name":NaN})", {"--null", "NaN"}, R"({"id":1})");
  expect_refused(R"({"id":1,"name":NaN})", {"name", "--null NaN"});
  expect_refused(R"({"id":1,"doc":[NaN]})", {"doc", "bare NaN"});
}

TEST_F(Import, JsonOnAPipeMayBreakItsLinesAnywhere) {
  expect_same("{ \"id\": 1\n, \"name\"\n:\n\"bolt\"\n}\n", {}, "id,name\n1,bolt\n");
}

}  // namespace
}  // namespace wakedb::testing
